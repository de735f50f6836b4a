"""Ways in which files, commands and outputs lay a secret out. `§` stands for the secret, and `¶` for a line break."""

_TABLES = {}

_TABLES["settings"] = r"""
DB_PASSWORD=§¶DB_HOST=db
export API_TOKEN=§
# OLD_DB_PASSWORD=§
DB_PASSWORD=§ # rotated in March
DB_PASSWORD ?= §
set DB_PASSWORD=§
setx API_KEY "§"
set -gx API_TOKEN §
ARG NPM_TOKEN=§
Environment="DB_PASSWORD=§"
Environment=DB_PASSWORD=§
environment:¶  - POSTGRES_PASSWORD=§¶  - TZ=UTC
environment:¶  - "POSTGRES_PASSWORD=§"
db:¶  password: §  # for now
db: {user: app, password: §, port: 5432}
[client]¶    user = app¶    password = §
[mysqld]¶password	= §
[pypi]¶  username = __token__¶  password = §
[default]¶aws_session_token = §
spring.datasource.password = §
spring.datasource.password=${DB_PASS:§}
api.key=§
jwt.secret: §
requirepass §
masterauth §
[Interface]¶PrivateKey = §
[Peer]¶PresharedKey = §
network={¶	ssid="home"¶	psk="§"¶}
wpa_passphrase=§
define('AUTH_SALT', '§');
Server=db;Uid=sa;Pwd=§;
Endpoint=sb://a.example/;SharedAccessKeyName=root;SharedAccessKey=§
jdbc:postgresql://db/shop?user=app&password=§&ssl=true
host=db user=app password=§ sslmode=require
"""

_TABLES["numbered and plural names"] = r"""
PASSWORD1=§
DB_PASSWORD_2=§
password2: §
API_KEY2=§
apiKey1 = "§"
client_secret_2: §
token_1 = "§"
db_password_prod = "§"
apiKeyStaging: '§',
SECRET_KEY_BASE=§
API_KEYS=§,§
OPENAI_KEYS=§
ACCESS_TOKENS="§"
PASSWORDS=§
{"api_keys": ["§", "§"]}
{"passwords": ["§"]}
secrets = ['§', '§']
API_KEYS = [¶    "§",¶    "§",¶]
apiKeys := []string{"§", "§"}
api_keys:¶  - §¶  - §
auth_tokens:¶- "§"¶- "§"
tokens = ["§"]
"""

_TABLES["name and value apart"] = r"""
env:¶  - name: DB_PASSWORD¶    value: §
env:¶- name: API_TOKEN¶  value: "§"¶- name: TZ¶  value: UTC
env:¶  - name: "DB_PASSWORD"¶    value: '§'
env:¶  - value: §¶    name: DB_PASSWORD
env:¶  - name: DB_PASSWORD¶    value: >-¶      §
- {name: DB_PASSWORD, value: §}
envVars:¶  - key: API_KEY¶    sync: false¶    value: §
{¶  "name": "DB_PASSWORD",¶  "value": "§"¶}
{¶  "key": "api_key",¶  "type": "secret",¶  "value": "§"¶}
{"Name":"/shop/prod/db_password","Type":"SecureString","Value":"§"}
{¶  "ParameterKey": "DBPassword",¶  "ParameterValue": "§"¶}
ParameterKey=DBPassword,ParameterValue=§
{ name: 'API_KEY', value: '§' },
{"adminPassword": {"value": "§"}}
"adminPassword": {¶  "value": "§"¶}
[["DB_PASSWORD", "§"]]
("API_KEY", "§"),
password:¶  §
"password":¶    "§",
const apiKey =¶  "§";
SECRET_KEY = (¶    "§"¶)
SECRET_KEY = (¶    "§"¶    "§"¶)
API_KEY = \¶    "§"
String secret = "§" +¶    "§";
String secret = "§"¶    + "§";
token = '''§'''
api_key = '''¶§¶'''
password: |¶  §¶user: app
client_secret: >-¶  §¶  §
password = <<EOT¶§¶EOT
variable "db_password" {¶  type    = string¶  default = "§"¶}
variable "api_key" { default = "§" }
output "admin_password" {¶  value = "§"¶}
environment_variable {¶  name  = "DB_PASSWORD"¶  value = "§"¶}
Parameters:¶  DBPassword:¶    Type: String¶    NoEcho: true¶    Default: §
variables:¶  DEPLOY_TOKEN:¶    value: §
param adminPassword string = '§'
<key>password</key>¶<string>§</string>
<property>¶  <name>db.password</name>¶  <value>§</value>¶</property>
<property name="password" value="§"/>
<password>¶  §¶</password>
<ClientSecret>§</ClientSecret>
<ns:Password><![CDATA[§]]></ns:Password>
<string name="api_key">§</string>
args:¶  - --password¶  - §
args: [¶  "--api-key",¶  "§"¶]
"""

_TABLES["prose"] = r"""
**Password:** §
**Password**: §
- **API key:** `§`
Password: **§**
API Key: §
Secret Key: §
Client Secret: §
Access token: §
Secret access key: §
Your new API key is §.
The admin password is `§`
I set the password to § for now
the token is §
Log in with user admin and password §
Login: admin / Password: §
Generated password: §
Temporary password (expires today): §
| Password | § |
| `DB_PASSWORD` | `§` | the database |
Your API key:¶¶§
Your API key:¶```¶§¶```
API Key¶§
Use `API_KEY=§` for now.
"""

_TABLES["code"] = r"""
const secret = process.env.JWT_SECRET || "§";
const key = process.env.API_KEY ?? '§';
const pw = process.env["DB_PASSWORD"] || "§";
const password = options.pw || "§";
key = os.environ.get("API_KEY", "§")
key = os.getenv("API_KEY") or "§"
key = os.getenv("API_KEY", default="§")
SECRET_KEY = config("KEY", default="§")
password: str = Field(default="§")
api_key: Optional[str] = "§"
'password' => env('DB_PASSWORD', '§'),
$pw = getenv('DB_PASSWORD') ?: '§';
ENV.fetch("API_KEY", "§")
ENV.fetch("API_KEY") { "§" }
ENV["API_KEY"] || "§"
env::var("API_KEY").unwrap_or("§".into())
getEnv("DB_PASSWORD", "§")
System.getProperty("db.password", "§")
define('DB_PASSWORD', '§');
define( "API_KEY", "§" );
#define WIFI_PASSWORD "§"
props.put("password", "§");
source.setPassword("§");
headers.set("x-api-key", "§")
requests.get(url, auth=("app", "§"))
server.login("app", "§")
if (password === "§") {
const API_KEY: &str = "§";
secret := []byte("§")
let token = String::from("§");
api_key=SecretStr("§")
password <- "§"
$password = ConvertTo-SecureString "§" -AsPlainText
ALTER ROLE app PASSWORD '§';
CREATE USER app IDENTIFIED WITH mysql_native_password BY '§';
CREATE LOGIN app WITH PASSWORD = '§';
"""

_TABLES["options"] = r"""
curl -su admin:§ https://api.example
curl -sSLu 'admin:§' https://api.example
curl -uadmin:§ https://api.example
curl --user=admin:§ https://api.example
curl -u §: https://api.example
curl https://api.example \¶  -u admin:§
http -a admin:§ api.example
wget --http-password=§ https://a.example
redis-server --requirepass §
redis-server --requirepass=§
redis-cli --pass § ping
mysql -uroot --password=§ shop
["mysql", "-uroot", "-p§"]
mongosh -u app -p §
deploy --password \¶  §
deploy --client-secret §
deploy --auth-token=§
java -Ddb.password=§ -jar a.jar
helm install --set auth.password=§,auth.user=app shop
docker run -e DB_PASSWORD=§ shop
kubectl create secret generic db --from-literal=password=§
gh secret set API_KEY --body §
az keyvault secret set --name db-password --value §
aws ssm put-parameter --name /shop/api_key --value "§"
npm config set //registry.example/:_authToken §
htpasswd -bc .htpasswd admin §
echo 'app:§' | chpasswd
printf '%s' "§" | docker login --password-stdin
7z a -p§ a.7z a.txt
ssh-keygen -t ed25519 -N '§'
vault login §
"""

_TABLES["outputs and credential files"] = r"""
{¶  "AccessKeyId": "a",¶  "SecretAccessKey": "§",¶  "SessionToken": "§"¶}
AWS Secret Access Key [None]: §
{"SecretString": "{\"username\":\"app\",\"password\":\"§\"}"}
{¶  "Name": "shop/api-key",¶  "SecretString": "§"¶}
{¶  "appId": "a",¶  "password": "§",¶  "tenant": "t"¶}
{¶  "keyName": "key1",¶  "permissions": "FULL",¶  "value": "§§"¶}
{"primaryKey": "§", "secondaryKey": "§"}
|  SecretAccessKey |  §§  |
Key         Value¶---         -----¶password    §
token                §§
DB_PASSWORD:     §
db.example:5432:shop:app:§
*:*:*:postgres:§
machine api.example¶  login app¶  password §
admin:$apr1$§$§
{"kty": "oct", "k": "§§"}
Private-Lines: 2¶§§§¶§¶Private-MAC: 0
github.com:¶    oauth_token: §
apiVersion: v1¶kind: Secret¶metadata:¶  name: db¶data:¶  url: §==¶  other: §
apiVersion: v1¶data:¶  dsn: §¶kind: Secret¶metadata:¶  name: db
kind: Secret¶stringData:¶  dsn: "§"
{¶    "apiVersion": "v1",¶    "data": {¶        "dsn": "§"¶    },¶    "kind": "Secret"¶}
{"apiVersion":"v1","data":{"dsn":"§"},"kind":"Secret"}
§§§§¶§§§§¶§==¶-----END RSA PRIVATE KEY-----
-----BEGIN EC PRIVATE KEY-----¶§§§§¶§§
MIIEvQIBADANBgkqhkiG9w0BAQEFAASC§§¶§§§§
tls.key: LS0tLS1CRUdJTiBQUklWQVRF§§§§
"""

_TABLES["tables, logs and other tools"] = r"""
{¶  "Parameter": {¶    "Name": "/prod/db/url",¶    "Type": "SecureString",¶    "Value": "§",¶    "Version": 1¶  }¶}
keyString: §
jdbc:oracle:thin:scott/§@db:1521:orcl
sqlplus scott/§@orcl
master_password = sensitive("§")
  ~ password = "old" -> "§"
kubectl create secret generic db --from-literal=url=§
docker login -p=§
fly secrets set STRIPE=§
Unseal Key 1: §§¶Initial Root Token: §
curl -Iu admin:§ https://a.example
curl --oauth2-bearer § https://a.example
curl 'https://a.example/v1?key=§'
lftp -u me,§ ftp.example
openssl enc -aes-256-cbc -k § -in a
sudo -S ls <<< '§'
rabbitmqctl add_user app §
net user admin § /add
redis-cli AUTH §
SET PASSWORD FOR root = PASSWORD('§');
rootpw §
bindpw §
$pw = ConvertTo-SecureString "§" -AsPlainText
key = os.environ.get(¶    "API_KEY",¶    "§",¶)
const secret = process.env.JWT_SECRET ||¶  '§';
jwt.sign(payload, '§')
password: &pw §
password: !!str §
passwords:¶  admin: §¶  app: §
tokens = {"ci": "§"}
*Password*: §
<b>Password:</b> §
The new password for admin is §
Temporary password for root@localhost: §
A temporary password is generated for root@localhost: §
Password for the elastic user (reset with `bin/reset`):¶  §
| User | Password |¶|---|---|¶| admin | § |
username,password¶admin,§
+----+----------+¶| id | password |¶+----+----------+¶|  1 | §   |
 id | api_key¶----+--------¶  1 | §
Passwort: §
Contraseña: §
密码: §
await page.fill('#password', '§')
await page.getByLabel('Password').fill('§')
const API_KEY: &str = "§";
"""

LAYOUTS = [line.replace("¶", "\n") for table in _TABLES.values() for line in table.strip().splitlines()]


def _each_line(form):
    return lambda text: "\n".join(form.format(n=n, line=line) for n, line in enumerate(text.split("\n"), 98))


# What tools do to each line of a text.
DRESSINGS = {
    "plain": str,
    "crlf": lambda text: text.replace("\n", "\r\n") + "\r\n",
    "arrows": _each_line("{n:>6}→{line}"),
    "cat -n": _each_line("{n:>6}\t{line}"),
    "grep -n": _each_line("{n}:{line}"),
    "grep -r": _each_line("deploy/app.yaml-{n}-{line}"),
    "added": _each_line("+{line}"),
    "removed": _each_line("-{line}"),
    "coloured diff": _each_line("\x1b[32m+\x1b[m\x1b[32m{line}\x1b[m"),
    "coloured words": lambda text: text.replace(":", "\x1b[0m\x1b[1;39m:\x1b[0m").replace("=", "\x1b[36m=\x1b[K"),
}
