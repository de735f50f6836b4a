"""Text that redaction must hide, and text that it must leave alone. Every secret here is made up."""

import random
import string
from typing import NamedTuple

_random = random.Random(0)


def made_up(length, letters=string.ascii_letters + string.digits):
    """Random text that is sure to hold a digit."""
    return "".join(_random.choices(letters, k=length - 3)) + "7" + "".join(_random.choices(letters, k=2))


def hexadecimal(length):
    return made_up(length, "0123456789abcdef")


def capitals(length):
    return made_up(length, string.ascii_uppercase + string.digits)


class Case(NamedTuple):
    kind: str
    text: str
    # What must not survive, not even one piece of it.
    hidden: tuple[str, ...]


def token(kind, prefix, rest):
    return Case(kind, prefix + rest, (rest,))


def within(template, value=None, kind="secret"):
    value = value or made_up(14)
    return Case(kind, template.replace("§", value), (value,))


def private_key(label, heading="", between="\n", footer=True):
    body = (made_up(64), made_up(30) + "/+" + made_up(32), made_up(22) + "==")
    lines = [f"-----BEGIN {label}-----{heading}", *body, *([f"-----END {label}-----"] if footer else [])]
    return Case("private-key", between.join(lines), body)


TOKENS = {
    "anthropic": token("anthropic-key", "sk-" + "ant-api03-", made_up(93) + "AA"),
    "anthropic oauth": token("anthropic-key", "sk-" + "ant-oat01-", made_up(40) + "_-" + made_up(40)),
    "openai project": token("openai-key", "sk-" + "proj-", made_up(20) + "_" + made_up(60)),
    "openai legacy": token("api-key", "sk" + "-", made_up(48)),
    "aws": token("aws-key", "AK" + "IA", capitals(16)),
    "aws temporary": token("aws-key", "AS" + "IA", capitals(16)),
    "github": token("github-token", "gh" + "p_", made_up(36)),
    "github fine-grained": token("github-token", "github" + "_pat_", made_up(22) + "_" + made_up(59)),
    "gitlab": token("gitlab-token", "gl" + "pat-", made_up(20)),
    "slack": token("slack-token", "xo" + "xb-", "2048-4096-" + made_up(24)),
    "slack webhook": token("slack-webhook", "https://hooks.slack" + ".com/services/", "T0A1B2C3/B4D5E6/" + made_up(24)),
    "discord webhook": token("discord-webhook", "https://discord" + ".com/api/webhooks/1234567890/", made_up(68)),
    "stripe": token("stripe-key", "sk_" + "live_", made_up(24)),
    "stripe webhook": token("webhook-secret", "wh" + "sec_", made_up(32)),
    "google": token("google-key", "AI" + "za", made_up(35)),
    "google access": token("google-token", "ya" + "29.", made_up(90)),
    "google refresh": token("google-token", "1/" + "/0g", made_up(70)),
    "supabase of low entropy": token("supabase-key", "sb_" + "secret_", "aaaabbbbccccdddd_eeee"),
    "npm": token("npm-token", "np" + "m_", made_up(36)),
    "pypi": token("pypi-token", "py" + "pi-AgEI", made_up(70)),
    "hugging face": token("huggingface-token", "h" + "f_", made_up(34)),
    "sendgrid": token("sendgrid-key", "S" + "G.", made_up(22) + "." + made_up(43)),
    "digitalocean": token("digitalocean-token", "do" + "p_v1_", hexadecimal(64)),
    "shopify": token("shopify-token", "shp" + "at_", hexadecimal(32)),
    "docker": token("docker-token", "dckr" + "_pat_", made_up(27)),
    "vault": token("vault-token", "hv" + "s.", made_up(90)),
    "tailscale": token("tailscale-key", "ts" + "key-auth-", made_up(12) + "-" + made_up(32)),
    "age": token("age-key", "AGE-SECRET" + "-KEY-1", capitals(58)),
    "atlassian": token("atlassian-token", "ATA" + "TT3", made_up(180)),
    "groq": token("api-key", "gs" + "k_", made_up(52)),
    "sentry": token("api-key", "sntry" + "u_", hexadecimal(64)),
    "langsmith": token("api-key", "lsv2" + "_pt_", hexadecimal(32) + "_" + hexadecimal(10)),
    "postman": token("api-key", "PM" + "AK-", hexadecimal(24) + "-" + hexadecimal(34)),
    "doppler": token("api-key", "dp" + ".pt.", made_up(43)),
    "telegram": token("telegram-token", "7012345678:" + "AA", made_up(33)),
    "telegram in a url": token("telegram-token", "https://api.telegram.org/bot7012345678:" + "AA", made_up(33)),
    "jwt": token("jwt", "ey" + "JhbGciOiJIUzI1NiJ9.", "eyJ" + made_up(40) + "." + made_up(43)),
}

PRIVATE_KEYS = {
    "pkcs8": private_key("PRIVATE" + " KEY"),
    "openssh": private_key("OPENSSH PRIVATE" + " KEY"),
    "pgp": private_key("PGP PRIVATE" + " KEY BLOCK", "\n"),
    "encrypted": private_key("RSA PRIVATE" + " KEY", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n"),
    "with crlf": private_key("EC PRIVATE" + " KEY", between="\r\n"),
    "with line numbers": private_key("PRIVATE" + " KEY", between="\n    12→"),
    "in a diff": private_key("PRIVATE" + " KEY", between="\n+"),
    "in grep output": private_key("PRIVATE" + " KEY", between="\ndeploy/keys/production.pem-12-"),
    "on one line": private_key("PRIVATE" + " KEY", between=" "),
    "with escaped breaks": private_key("PRIVATE" + " KEY", between="\\n"),
    "in joined literals": private_key("PRIVATE" + " KEY", between='\\n" +\n    "'),
    "cut short": private_key("PRIVATE" + " KEY", footer=False),
}

CREDENTIALS = {
    "short token": within('{"token": "§"}', "abc123"),
    "zip": within("zip -P § a.zip a.txt"),
    "ldap": within("ldapsearch -x -w § -b dc=shop"),
    "url": within("postgres://app:§@db.internal:5432/shop"),
    "url with a plain word": within("mysql://root:§@localhost/shop", "swordfish"),
    "url with no user": within("redis://:§@cache:6379"),
    "url with symbols": within("amqp://app:§@queue/", "p@ss%2F!w0rd#x"),
    "url with a slash": within("https://app:§@host.example/", "Zk8/qW3+rT9x"),
    "url with digits": within("ftp://app:§@host.example/", "80412297"),
    "url with digits first": within("ftp://app:§@host.example/", "8041!kpq"),
    "url with an address for a user": within("smtp://bot%40example.com:§@mail.example:587"),
    "url with a token for a user": within("https://§@git.example/shop.git", hexadecimal(40)),
    "go dsn": within("app:§@tcp(db:3306)/shop"),
    "query string": within("https://api.example/v1?user=4&api_key=§&page=2", made_up(24)),
    "query token": within("https://api.example/v1?token=§", hexadecimal(32)),
    "signed url": within("https://b.s3.example/k?X-Amz-Expires=60&X-Amz-Signature=§", hexadecimal(64)),
    "shared access signature": within("https://a.blob.example/c?sv=2024&sig=§", made_up(30) + "%2B" + made_up(12)),
    "connection string": within("Server=db;User Id=sa;Password=§;Encrypt=true"),
    "storage connection string": within("AccountName=shop;AccountKey=§;EndpointSuffix=x", made_up(86) + "=="),
    "long flag": within("psql --password § -h db"),
    "long flag with equals": within("deploy --api-key=§ --yes"),
    "long flag with a plain word": within("deploy --password=§ --yes", "swordfish"),
    "quoted flag": within("deploy --db-password '§' --yes", "two words 99"),
    "flag in a list": within('["deploy", "--token", "§"]'),
    "mysql": within("mysql -u root -p§ shop"),
    "mysql quoted": within("mysqldump -u root -p'§' shop"),
    "mysql on a continued line": within("mysql -u root \\\n  -p§ shop"),
    "sshpass": within("sshpass -p § ssh host"),
    "docker login": within("docker login -u bot -p § registry.example"),
    "redis": within("redis-cli -h cache -a § ping"),
    "curl user": within("curl -s -u admin:§ https://api.example"),
    "curl user quoted": within('curl --user "admin:§" https://api.example'),
    "openssl": within("openssl pkcs12 -passin pass:§ -in a.p12"),
    "keytool": within("keytool -list -storepass § -keystore a.jks"),
    "aws configure": within("aws configure set aws_secret_access_key §", made_up(40)),
    "piped to sudo": within("echo '§' | sudo -S reboot"),
    "piped to a login": within("echo § | docker login -u bot --password-stdin"),
    "sql": within("CREATE USER app WITH PASSWORD '§';"),
    "sql with a plain word": within("CREATE USER app IDENTIFIED BY '§';", "swordfish"),
    "netrc": within("machine git.example login bot password §"),
    "prose": within("the password is §."),
    "bearer header": within("curl -H 'Authorization: Bearer §' https://api.example"),
    "basic header": within("Authorization: Basic §", "YWRtaW46c3dvcmRmaXNo"),
    "header with no scheme": within("authorization: §", hexadecimal(32)),
    "header in an object": within('{"headers": {"Authorization": "Token §"}}'),
    "header set in code": within('req.Header.Set("Authorization", "Bearer §")'),
    "proxy header": within("Proxy-Authorization: Basic §", made_up(22) + "=="),
    "key header": within("curl -H 'X-Api-Key: §' https://api.example", made_up(20)),
    "token header": within('curl -H "PRIVATE-TOKEN: §" https://git.example', made_up(20)),
    "cookie": within("Cookie: theme=dark; sessionid=§", made_up(32)),
    "env": within("DB_PASSWORD=§\nDB_HOST=db"),
    "env with a plain word": within("DB_PASS=§", "swordfish"),
    "env exported and quoted": within('export SESSION_SECRET="§"', "correct horse battery"),
    "env with spaces": within("API_KEY = §", made_up(20)),
    "env before a command": within("PGPASSWORD=§ psql -h db", "swordfish"),
    "env with symbols": within("SMTP_PASSWORD=§", "x9$k(2;Lq&m]4#"),
    "env with a backslash": within("SMTP_PASSWORD=§", "kq83\\$Wm41zz"),
    "env with accents": within("SMTP_PASSWORD=§", "Größe-Käse-4711"),
    "env with a suffix": within("API_KEY_STAGING=§", made_up(20)),
    "env key": within("MAILER_KEY=§", hexadecimal(32)),
    "env aws secret": within("AWS_SECRET_ACCESS_KEY=§", made_up(13) + "/" + made_up(13) + "+" + made_up(12)),
    "env that is very long": within("SIGNING_SECRET=§", made_up(20_000)),
    "env default": within("POSTGRES_PASSWORD=${POSTGRES_PASSWORD:-§}"),
    "env in a dockerfile": within("ENV DB_PASSWORD §"),
    "env in powershell": within('$env:API_TOKEN = "§"'),
    "env in python": within('os.environ["SERVICE_TOKEN"] = "§"'),
    "env fallback in python": within('os.getenv("DB_PASSWORD", "§")'),
    "json": within('{"user": "app", "password": "§"}'),
    "json with a plain word": within('{"password":"§"}', "swordfish"),
    "json with a quote inside": within('{"password": "§"}', 'kq83\\"Wm41zz'),
    "json camel case": within('{"clientSecret": "§"}'),
    "json token": within('{"token": "§"}', hexadecimal(40)),
    "json token of letters": within('{"token": "§"}', "kqWmzzPfLrXcVbNtYhGdSaQe"),
    "json token that starts with letters": within('{"token": "§"}', "abcdefgh12"),
    "json refresh token": within('{"refresh_token": "§"}'),
    "json number": within('{"password": §}', "80412297"),
    "json that is very long": within('{"secret": "§"}', made_up(20_000)),
    "json name and value": within('{"name": "DB_PASSWORD", "value": "§"}'),
    "docker config": within('{"auths": {"r.example": {"auth": "§"}}}', made_up(30) + "=="),
    "kubeconfig": within("    client-key-data: §", made_up(120)),
    "npmrc": within("//registry.example/:_authToken=§", made_up(36)),
    "yaml": within("db:\n  password: §\n  port: 5432"),
    "yaml with a plain word": within("db:\n  password: §\n  port: 5432", "swordfish"),
    "yaml with mixed case": within("db:\n  password: §\n  port: 5432", "MySwordFish42"),
    "yaml env": within("environment:\n  POSTGRES_PASSWORD: §\n", "sword_fish"),
    "yaml name and value": within("- name: DB_PASSWORD\n  value: §\n"),
    "ini": within("[default]\naws_secret_access_key = §\n", made_up(40)),
    "properties": within("spring.datasource.password=§\n"),
    "xml": within("<password>§</password>"),
    "xml attribute": within('<add key="ApiSecret" value="§" />'),
    "python": within("SECRET_KEY = '§'", "django-insecure-k#3(x@9!m$z=q^7&w"),
    "python keyword": within('connect(host="db", password="§")'),
    "python typed": within('api_key: str = "§"'),
    "python bytes": within('secret = b"§"'),
    "javascript": within("const apiKey = '§';"),
    "javascript template": within("const apiKey = `§`;"),
    "go": within('password := "§"'),
    "php": within("'password' => '§',"),
}

PEOPLE = {
    "email": within("write to § today", "ann.lee+shop@mail.annlee.org", "email"),
    "email in a git log": within("Author: A <§>", "12345+annlee@users.noreply.github.com", "email"),
    "email at a sentence's end": within("Ask §.", "annlee@postbox.net", "email"),
    "email in a link": within("mailto:§?subject=hi", "annlee@example.co.uk", "email"),
    "email in a query string": within("https://x.test/?to=§&a=1", "annlee%40postbox.net", "email"),
    "email with accents": within("write to §", "jürgen.groß@example.de", "email"),
    "phone": within("call § now", "+1 415 555 0132", "phone"),
    "phone without spaces": within("tel:§", "+14155550132", "phone"),
    "phone in britain": within("call §.", "+44 20 7946 0958", "phone"),
    "phone in france": within("call §", "+33 1 99 00 12 34", "phone"),
    "phone with brackets": within("call §", "(415) 555-0132", "phone"),
    "phone with dashes": within("call §", "415-555-0132", "phone"),
    "phone by its label": within("Phone: §", "020 7946 0958", "phone"),
    "phone in a field": within('{"phone_number": "§"}', "4155550132", "phone"),
    "home on macos": within("/Users/§/shop/a.py", "annlee", "user"),
    "home on linux": within("cd /home/§ && ls", "annlee", "user"),
    "home of a file for curl": within('curl -F "file=@/Users/§/a.txt" -d @/home/§/b.json', "annlee", "user"),
    "home with a dot": within("/home/§/shop", "annie.leeson", "user"),
    "home with accents": within("/Users/§/shop", "jürgenß", "user"),
    "home in a url": within("file:///Users/§/shop", "annlee", "user"),
    "home in a search path": within("PATH=/usr/bin:/home/§/bin", "annlee", "user"),
    "home in a diff": within("--- a/home/§/shop/a.py", "annlee", "user"),
    "home without its first slash": within("tar: Users/§/shop/a.py", "annlee", "user"),
    "home with escaped slashes": within("\\/home\\/§\\/shop", "annlee", "user"),
    "home on windows": within("C:\\Users\\§\\shop", "annlee", "user"),
    "home on windows that starts like an escape": within("C:\\Users\\§\\shop", "nancyroe", "user"),
    "home on windows with a space": within("C:\\Users\\§\\new", "Annie Leeson", "user"),
    "home on windows in lower case": within("c:\\users\\§\\shop", "annlee", "user"),
    "home on windows with slashes": within("C:/Users/§/shop", "annlee", "user"),
    "home seen from wsl": within("/mnt/c/Users/§/shop", "annlee", "user"),
    "home in wsl seen from windows": within("\\\\wsl$\\Ubuntu\\home\\§\\shop", "annlee", "user"),
    "home with dashes": within("projects/-Users-§-shop/a.jsonl", "annlee", "user"),
    "home with dashes on linux": within("/tmp/claude-1000/-home-§-shop/tasks", "annlee", "user"),
    "home with dashes on windows": within("projects\\C--Users-§-shop", "annlee", "user"),
    "home with dashes and a dot": Case("user", "/Users/annie.leeson/p/-Users-annie-leeson-shop", ("annie", "leeson")),
    "owner in a listing": within("drwxr-xr-x@  5 §  staff   160 Mar  2 09:00 src", "annlee", "user"),
    "owner and group in a listing": within("total 8\n-rw-r--r-- 1 § § 4096 Mar  2 09:00 a.py", "annlee", "user"),
}

SENSITIVE = TOKENS | PRIVATE_KEYS | CREDENTIALS | PEOPLE

ORDINARY = r"""
<Link to={`/home/projects/${id}`}>
<Route path="/home/inbox" element={<Inbox />} />
router.get('/home/stats', handler)
fetch("/home/data")
@app.route("/home/welcome")
confirmPassword: "Bestätigen",
password: Mot de passe
ApiKey = "api-key",
existingSecret: postgres-auth
password: 'input[name="password"]',
password: "#login-password"
"generate-password": "^1.7.1",
"@aws-sdk/client-secrets": "workspace:*"
password: required|min:8
'password' => 'required|string|min:8|confirmed',
'password' => 'hashed',
public key: MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE
userpass = '%s:%s' % (user, password)
{email:!0,password:!0};function rr(t){
arn:aws:secretsmanager:us-west-2:123456789012:secret:Shop-a1b2c3
"AWS::IAM::AccessKey": "AWS::IAM::AccessUser"
"IdempotencyToken": "k3Jq9ZxT0vBn27Lm"
password = request.form["password"]
password = getpass.getpass("Password: ")
password = other_password
self.password = password
connect(user=user, password=password)
connect(password=db_pass, token=tok)
def login(user: str, password: str, token: Optional[str] = None) -> Token:
if password == "" or api_key != expected:
if (token === undefined) return
const apiKey = process.env.API_KEY;
const token = await getToken();
const url = base + "?api_key=" + key;
print("password: " + password)
print(f"token: {token}")
api_key = os.environ["OPENAI_API_KEY"]
api_key = os.getenv("OPENAI_API_KEY", "")
keys = ["API_KEY", "SECRET_KEY", "DB_PASSWORD", "OAUTH2_TOKEN"]
API_KEY = settings.API_KEY
API_KEY=your-api-key-here
API_KEY=<your key>
API_KEY=${API_KEY}
API_KEY=${API_KEY:-}
API_KEY=$(cat key.txt)
API_KEY=
OPENAI_API_KEY=sk-...
GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
PASSWORD_FILE=/run/secrets/db
TOKEN_URL=https://auth.example/token
MAX_TOKENS=4096
CACHE_KEY = "user-profile-v2"
{"credential_reference":"jep-ref:ed25519:Zk3vQ9xLw2Rt7YbN5mHc8JdP4sGa6UeF1oKi0WqXr"}
PWD=/srv/shop
password: string;
password: z.string().min(8),
password: { type: String, required: true }
password: null
token: Token
def read(self, name, pwd=None):
def sign(self, private_key: ed25519.Ed25519PrivateKey, data):
HEX_PAT = "[0-9A-Fa-f]{1,4}"
META_KEY = "io.modelcontextprotocol/serverInfo"
secret: true
id-token: write
credentials: "include"
"password": "Password"
"password": "Enter your password"
<input type="password" name="password" value="">
{"input_tokens": 1200, "output_tokens": 34, "max_tokens": 4096}
{"token": "identifier", "next_token": "a1b2c3d4e5f6", "progressToken": "p-0001234567"}
{"auth": "required", "key": "a1b2c3d4e5f6"}
Password string `json:"password"`
token := lexer.Next()
case token.IDENT: pass
let secret: &[u8] = &config.secret;
Token::Ident(name) => token,
--- PASS: TestLogin (0.00s)
bypass=enabled123
usage: deploy [--password PASSWORD] [--token <token>]
Use the --password flag to set it.
The password is required.
password must be 8 characters
Authorization: Bearer <token>
Authorization: Bearer $TOKEN
headers = {"Authorization": f"Bearer {token}"}
headers: { Authorization: `Bearer ${token}` }
Authorization: required for every route
mysql -u root -p shop
mkdir -p build/login && docker run -p 8080:80 -u 1000:1000 shop
echo "$PASSWORD" | docker login --password-stdin
git push -u origin feature:main
postgres://user:${DB_PASSWORD}@db/shop
postgres://localhost:5432/shop
http://localhost:3000/@ann/posts
https://example.com:8443/a?b=c@d
git@github.com:example/shop.git
ssh://git@git.example.com/shop
npm install @types/node@20.1.0 react@latest
uses: actions/checkout@v4.1.1
golang.org/x/text@v0.14.0/unicode
icon@2x.png
@pytest.mark.parametrize("a", [1])
result = a@b.T
commit 9fceb02d0ae598e95dc970b74767f19372d61af8
sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
"integrity": "sha512-Zk8qW3rT9xLm4Pq7Vb2Nc5Hd8Jf1Gs6Ya0Ue3Io9Kp2Lr5Mt8Nw1Ox4Qz7Sa0Tb3Uc6Vd9We2Xf5Yg8Zh1Ai4Bj7Ck=="
123e4567-e89b-12d3-a456-426614174000
toolu_01A09q90qw90lq917835lq9 msg_01XFDUDYJgAACzvnptvVoYEL call_Zk8qW3rT9xLm4Pq7Vb2Nc5Hd
2026-03-02T09:00:00.000+01:00 2026-03-02 09:00:00 +0100 1772442000000
+2026-03-02 09:00:00
192.168.100.2000 10.200.300.4000 version 1.234.567.8901
@@ -120,7 +1234,15 @@
+1234567890
x = 3.14159265358979 + 1234567890123
phone = models.CharField(max_length=20)
phone: 1
task-runner-configuration-for-deployments disk-usage-monitoring-dashboard sk-learn
ASIAN_MARKETS_CONFIGURATION npm_config_registry hf_hub_download
-----BEGIN PUBLIC KEY-----
if line.startswith("-----BEGIN PRIVATE KEY-----"):
src/pages/home/index.tsx app/Users/Controller.php
https://example.com/home/about
/Users/Shared/data C:\Users\Public\Desktop /home/linuxbrew/.linuxbrew
btn-home-link my-home-page
Users/Groups are listed below
<a href="/home/billing/plans">
app.get("/home/settings", show)
import Page from "@/home/Page";
  masterPrivateKey: Uint8Array
function open(sealed: Uint8Array, clientSecret: ArrayBuffer): Promise<Key> {
  --pass: #16a34a;
  --token: oklch(0.7 0.1 150);
showPassword: "Show",
"password": "Passwort",
"password": "Mot de passe",
"password": "Contraseña",
"password": "密码",
"newPassword": "Nuova password",
"passwordMismatch": "Die Passwörter stimmen nicht überein",
PASSWORD_RESET_ROUTE="/reset"
TOKEN_REFRESH_MARGIN=30s
--token takes precedence over the file
Pass the --client-secret argument when you deploy.
  --password   password of the database
sed -E 's/token=[^&]*/token=REDACTED/'
ann@example.com noreply@github.com no-reply@accounts.shop.io bot@ci.test
params: { _csrf_token: csrfToken },
    password = unquote(password)
    password = candidate
user.password = hashed
def match(signing_keys: list[PyJWK], kid: str):
#define CKO_SECRET_KEY 0x00000004UL
constructor({password:e,rawPassword:t,signed:n}){
password: the password of the account
Returns the header identified by `name`.
secrets: [db_password, tls-cert]
-rw-r--r-- 1 root root 4096 Mar  2 09:00 a.py
""".strip().splitlines()
