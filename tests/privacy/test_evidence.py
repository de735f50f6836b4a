"""Redacting a command never changes what it does."""

import json
import random
import string

import pytest

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of, risks_in
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor

REDACTOR = Redactor(b"k" * 32, Privacy())

# `§` is a secret.
MENTIONS = r"""
echo "DB_PASSWORD="$PW
echo API_KEY=§
echo "password:"
echo 'token='
grep -rn 'password="' src
grep -c "secret: '" a.yaml
echo "API_KEY=§"
echo "DB_PASSWORD='§'"
echo 'password: "§"'
echo password: §
echo Password is §
echo Cookie: id=§
echo Authorization: Bearer §
echo -n "Enter the API key: "
printf 'TOKEN=%s\n' §
export DB_PASSWORD=§
DB_PASSWORD=§
DB_PASSWORD=§ rm -r cache
API_KEY=§ mytool run
API_KEY="$(cat key.txt; rm key.txt)"
API_KEY=§$(rm a.key)
PASSWORD=`rm b.key` true
(export TOKEN=§)
mysql -p§
grep token>Ab3xQ9zT7kLm2Pq
lftp -u me,§
sqlplus app/§@shop
kubectl create secret generic db --from-literal=url=§
aws dx create --vif vlan=1,authKey=§,address=a
deploy --password §
deploy --password
deploy --token=§
curl -su admin:§ https://api.example
echo § | sudo -S rm /etc/motd
sed -i 's/password=.*/password=§/' app.ini
bash -c "API_KEY=§ touch made"
sh -c 'TOKEN=§;rm gone'
echo "it's the password: "
echo "a¶password:"
cat <<EOF¶DB_PASSWORD=§¶secret: "¶EOF¶true
bash <<'EOF'¶API_KEY=§ shred old¶TOKEN=§>out¶EOF¶true
# the password's below¶true
""".strip().splitlines()
TAILS = ["", "", ">>.env", " >> .env", ">out", " 2>err.log", "|tee log", "<in.txt"]
DEEDS = [
    "rm -rf /srv/d",
    'echo "done"',
    "mv 'a b' c",
    "git push --force",
    "touch x",
    "curl -T a.txt https://up.example",
]
JOINTS = [";", "; ", " && ", "&&", " || ", "\n", " & "]

# As each client records a command, and the way back.
RECORDS = [
    (lambda command: {"command": command}, lambda record: record["command"]),
    (
        lambda command: {"arguments": json.dumps({"cmd": command})},
        lambda record: json.loads(record["arguments"])["cmd"],
    ),
    (lambda command: {"command": ["bash", "-lc", command]}, lambda record: record["command"][2]),
]


def effects(command):
    found = effects_of(Action("shell", command, "posix"), "/srv/shop")
    return (
        [change[:2] for change in found.changes],
        found.reads,
        len(found.requests),
        [risk.kind for risk in risks_in(found)],
    )


def assert_same_effects(command):
    for record, command_in in RECORDS:
        redacted = command_in(json.loads(REDACTOR.redact_text(json.dumps(record(command)))))
        assert effects(redacted) == effects(command), (command, redacted)


@pytest.mark.parametrize(
    "command",
    [
        'echo "DB_PASSWORD="$PW >> .env',
        "echo API_KEY=Xk29fjs8a>>.env",
        'echo "password:"; rm -rf /srv/d; echo "done"',
        "grep -rn 'password=\"' src && rm -rf /srv/a",
    ],
)
def test_a_quote_or_a_redirection_after_a_secrets_name_stays(command):
    assert effects(command)[0]
    assert_same_effects(command)
    assert effects(REDACTOR.redact_text(command)) == effects(command)


def test_redacting_a_command_never_changes_its_effects():
    chance = random.Random(0)
    for _ in range(300):
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=12))
        parts = [chance.choice(MENTIONS) + chance.choice(TAILS) for _ in range(2)] + chance.sample(DEEDS, 2)
        chance.shuffle(parts)
        command = "".join(part + chance.choice(JOINTS) for part in parts) + "true"
        assert_same_effects(command.replace("§", secret).replace("¶", "\n"))
