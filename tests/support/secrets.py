"""Ways to paste a secret, and text that only looks like one. Every secret is made up, and put together here."""

import json
from pathlib import Path

RANDOM = "Zq81" + "mfk4TwB7" + "nc2Ra9Lp"
LETTERS = "kTwBzQ" + "mfXrPdLg" + "HnVc"
PASSWORDS = [RANDOM, LETTERS, "hunter22", "Tr0ub4dor&3", "p@ss!Word", "S3cr#t.v@l*e!", "20240917"]

# `{}` takes any of PASSWORDS.
PASSWORD_FORMS = [
    *("password: {}", "Password = {}", "the password is: {}", "The password is {}.", "pwd={} and so on"),
    *("the password for the staging db is {}, tell Ann", "I changed the admin password to {} today"),
    *("use password {} for now", "Password (prod): {}", "the password has been reset to {}", "pw: {}"),
    *("user: ann, pass: {}", "Password:\n{}\nThanks", "Password:\r\n\r\n```\r\n{}\r\n```", "passphrase - {}"),
    *(
        "数据库密码是：{}",
        "密码为{}，别外传",
        "密码 {}",
        "root密码{}。",
        "密码已经改成了 {}",
        "口令：「{}」",
        "密码＝{}",
    ),
    *("密码如下：\n{}", "**密码**：{}", "账号：admin/{}", "测试账号 admin / {}", "密码（生产）：{}"),
    *("**Password:** {}", "**Password**: `{}`", "- Password: **{}**", "`DB_PASSWORD`: `{}`", "| Password | {} |"),
    "| Host | User | Password |\n|---|---|---|\n| db-prod-01 | app | {} |",
    *('DB_PASS="{}"', "export PGPASSWORD={} && psql", "MYSQL_PWD='{}' mysql", "spring.datasource.password={}"),
    *('{"user": "ann", "password": "{}"}', '{\\"password\\":\\"{}\\"}', "password = '{}'", ":password => '{}',"),
    *("<password>{}</password>", '<add key="DbPassword" value="{}"/>', "define('DB_PASSWORD', '{}');"),
    *("machine git.example login ann password {}", "db.example:5432:shop:app:{}", "requirepass {}"),
    *("Server=db;Uid=sa;Pwd={};", "Server=db;Password={};User Id=sa", "host=db password={} dbname=shop"),
    *("root:{}@tcp(127.0.0.1:3306)/shop", "mongodb+srv://app:{}@db.example/shop", "app:{}@db.example:5432/shop"),
    *("jdbc:mysql://db/shop?user=app&password={}&ssl=true", "jdbc:oracle:thin:scott/{}@db:1521:orcl"),
    *("mysql -u root -p{} shop", "mysqldump -P3306 \\\n  -p'{}' shop", "redis-cli -h cache -a {} ping"),
    *("sshpass -p '{}' ssh -p 2222 ann@host", "docker login -u ann -p {} registry.example", "mongosh -u app -p {}"),
    *("sqlcmd -S db -U sa -P {}", "ldapsearch -x -w {} -b dc=example", "curl -su ann:{} https://api.example"),
    *("echo '{}' | docker login -u ann --password-stdin", "htpasswd -bc .htpasswd ann {}", "tool --db-password {} -v"),
    *("kubectl create secret generic db --from-literal=username=app --from-literal=dsn={}", "keytool -storepass {}"),
    *("gh secret set DEPLOY --body '{}'", "openssl rsa -passin pass:{} -in a.pem"),
    *("CREATE USER app WITH PASSWORD '{}';", "ALTER USER 'a'@'%' IDENTIFIED WITH mysql_native_password BY '{}';"),
    *("create user scott identified by {};", "SET PASSWORD FOR 'a'@'%' = '{}';"),
    *("- name: DB_PASSWORD\n  value: {}", '  - name: REDIS_PASS\r\n    value: "{}"'),
    '{"name": "DB_PASSWORD", "value": "{}"}',
    "kind: Secret\nmetadata:\n  name: db\ntype: Opaque\nstringData:\n  dsn: {}\n---\nkind: ConfigMap\ndata:\n  a: bcde",
    "apiVersion: v1\ndata:\n  dsn: {}\nkind: Secret\nmetadata:\n  name: shop",
    *(
        "The password I use is {}",
        "__Password__: {}",
        'password: str = "{}"',
        "SECRET_KEY = b'{}'",
        "PASSWORD_ADMIN={}",
    ),
    *(
        'auth=("ann", "{}")',
        '<entry key="password">{}</entry>',
        "openssl enc -aes-256-cbc -k {}",
        "lftp -u ann,{} host",
    ),
    "INSERT INTO users (id, name, password, team) VALUES (1, 'ann01, jr', '{}', 'team42');",
    *("- value: {}\n  name: DB_PASSWORD\n- value: debug2\n  name: LOG_LEVEL", "stringData:\n  dsn: {}\nkind: Secret"),
    *(r"net use Z: \\nas\docs /user:ann {}", r"net use \\nas\docs {} /user:ann", "net user ann {} /add"),
    *("cmdkey /add:nas /user:ann /pass:{}", "user ann, pass {}", "{} is the root password.", "{} 是数据库的密码"),
    *("admin login: ops@example.com / {}", "the login is ann:{}", "log in as ann with {}"),
]
# `{}` takes RANDOM or LETTERS.
TOKEN_FORMS = [
    *('export AZURE_OPENAI_KEY="{}"', "API Key: {}", "Secret access key: {}", "my key is {}", "here is the token {}"),
    *("client-key-data: {}", "    token: {}", "AppSecret：{}", "密钥是 {}", "令牌：`{}`", "**API key:**\n{}"),
    *("X-Api-Key: {}", "Authorization: {}", "Authorization: Bot {}", "//registry.example/:_authToken={}"),
    *('"auth": "{}"', "AccountName=shop;AccountKey={};EndpointSuffix=example", "kubectl --token {} get pods"),
    *("aws configure set aws_secret_access_key {}", "- name: MAPS_KEY\n  value: {}", "- name: API_TOKEN\n  value: {}"),
    *(
        "Cookie: theme=dark; sessionid={}; lang=en",
        "Set-Cookie: _app={}; Path=/; HttpOnly",
        "curl -b 'id={}' a.example",
    ),
    *("https://a.example/cb?access_token={}&page=2", "https://a.example/f?sv=2024&sig={}", "https://{}@git.example/a"),
    *(
        "https://oapi.dingtalk.com/robot/send?access_token={}",
        "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={}",
    ),
    *("https://acme.webhook.office.com/webhookb2/{}", "https://chat.example/hooks/{}", "Cookie: JSESSIONID={}"),
]
PLAIN_WORD_FORMS = [
    *("password: {}", "The wifi password is {}.", "密码是{}，别外传", "Pwd={};", "mysql -p{}", "PASSWORD '{}'"),
    "CI_TOKEN={}",
    *("POSTGRES_PASSWORD: {}\nPOSTGRES_DB: shop", "login --password {} --verbose", "**Password:** `{}`"),
]
TOKENS = [
    *(prefix + RANDOM * 2 for prefix in ("glrt-", "xapp-", "shpat_", "hvs.", "dp.pt.", "ya29.", "gsk_", "sk-or-v1-")),
    f"SG.{RANDOM}ab.{RANDOM * 2}",
    f"123456789:AA{RANDOM * 2}",
    "0a1b" * 8 + "-us12",
    f"abc8Q~{(RANDOM * 2)[:33]}",
    f"M{RANDOM}abcd.Gabcde.{RANDOM * 2}",
]

PASTED = [
    *((form, secret) for form in PASSWORD_FORMS for secret in PASSWORDS),
    *((form, secret) for form in TOKEN_FORMS for secret in (RANDOM, LETTERS)),
    *((form, secret) for form in PLAIN_WORD_FORMS for secret in ("swordfish", "correct-horse-battery-staple")),
    *((form, RANDOM) for form in ("here is my openai key {}", "GITHUB_PAT={}", "mysql -u app -p {} shop")),
    *((form, "my-own-secret") for form in ('apiToken: "{}"', "password = '{}'")),
    ('client_secret = "{}"', "two words"),
    *((form, "4839") for form in ("The PIN is {}.", "PIN码：{}", "SIM_PIN={}")),
    *(
        (form, code)
        for form in ("recovery codes: {} {}, keep them", "**Backup codes**\n1. {}\n2. {}\nDone", "恢复码：{}、{}")
        for code in ("4f8a1-b29c3", "1234 5678")
    ),
    ("- value: {}\n  name: MAPS_KEY", RANDOM),
    *(("use {} for it", token) for token in TOKENS),
]

PRIVATE = {
    "a <PRIVATE>one\ntwo</Private > b <private>three</private> c": "a [redacted] b [redacted] c",
    "a <private>one <private>two</private> three</private> b": "a [redacted] b",
    '薪水<private note="x">三万</private>，别记': "薪水[redacted]，别记",
    "rate<private>900</private>.": "rate[redacted].",
    "a <private>never closed\nb": "a [redacted]",
    "rate<private>900 a day": "rate[redacted]",
    "a <private>one <private>two</private> three": "a [redacted]",
    "`<private>` hides <private>one</private> b": "`<private>` hides [redacted] b",
    "a <private>one `</private>` two</private> b": "a [redacted] b",
    "a\n[… shortened by recalld …]\nits start was cut</private> b": "a\n[redacted] b",
}

HARMLESS = [
    *("PARTITION_KEY=tenant_id", "USE_TOKEN=false", "MAX_TOKEN=4096", "SORT_KEY=created_at", "PWD=/home/ann/shop2"),
    *("CACHE_KEY=v2-deps-linux-x64", "SSH_PRIVATE_KEY=~/.ssh/id_ed25519", "DB_PASSWORD=\nDB_PORT=5432"),
    *("fetch(url, {credentials: 'include'})", "token = base64.b64encode(raw)", "secret = sha256(seed).digest()"),
    *("password = form.password1", "connect(user=user, password=password)", "def login(password: str) -> None:"),
    *("password: string;", "privateKey: Uint8Array", "const token = tokens[0];", "if not password:\n    return"),
    *('input("Password: ") + "x"', 'eos_token = "</s>"', '"password": "Enter your password"', "api_key=settings.key2"),
    *("password: ${{ secrets.DB_PASSWORD }}", "password: '{{ vault_password }}'", "API_KEY=your-api-key-here"),
    *("OPENAI_API_KEY=sk-...", "password: ********", "secretName: shop-tls-v2", "password_min_length: 12"),
    *("The password is incorrect.", "The password is case-sensitive.", "The password is hashed with argon2id."),
    *(
        "the token is base64-encoded",
        "The key is AES-256-GCM.",
        "密码是 bcrypt 加密的",
        "密码长度为 8 位",
        "token: 128000",
    ),
    *("mysql -u root -p shop", "docker run --name mysql -p3306:3306 mysql", "mkdir -p build2", "ssh -p 2222 host"),
    *("docker login --password-stdin", "Pass the --password flag.", "redis-cli -a $REDIS_PASSWORD ping"),
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-2\n      key: password",
    *("- name: LOG_LEVEL\n  value: debug2", "kind: ConfigMap\ndata:\n  mode: fast2", "Cookie: theme=dark; lang=en-US"),
    "| Name | Password | Notes |\n|---|---|---|\n| db-prod-01 | required | since v2.1 |",
    *("tests pass: 120, fail: 0", "login: src/pages/login2.tsx", f"public key: {RANDOM}", "npm_config_registry_v2"),
    *("https://a.example/src/hooks/use2fa.ts", "http://localhost:3000/@ann", "image: node:20@sha256:0a1b2c3d"),
    *("token: TokenV2Response", "next_token = logits[-1]", "imagePullSecret: regcred-2024", "mysql -p shop2024"),
    *("account: 123456789012 / us-east-1", "login: ann@example.com / bob@example.com", "identified by `context`"),
    *('ACCESS_TOKEN = "access_token"', 'password: "DB_PASSWORD"', "the password is `db_password`", 'token = "while"'),
    *('"jsonwebtoken": "^9.0.2"', '"generate-password": "~1.7"', '"passport-token": "1.0.0-rc.1"'),
    *(
        '"@acme/token": "workspace:*"',
        '"@acme/secret": "latest"',
        "The password is incorrect!",
        "So the password is hashed?",
    ),
    *('"forgotPassword": "Forgot password?"', '"badPassword": "That password is wrong!"', '"badToken": "令牌无效"'),
    *("pin: GPIO17, and pass it on", "pin: 17", "field2 is the password field", "The backup code is backup2024.sh"),
    *(r"net use Z: \\nas\docs /user:ann /persistent:yes", r"net use Z: \\nas\docs * /user:ann", "net user ann /add"),
    "the user must pass check2024",
    "- value: debug2\n- name: DB_PASSWORD\n  valueFrom: {}\n- value: 30days\n  name: PASSWORD_AGE",
    *("Wrap it in `<private>` and `</private>`, and go on.", "Use <private> tags for that.", "ssh -i <private key> b"),
    *("List<Private> items = load();", "std::vector<Private> v; go();", "QScopedPointer<Private> d;\nint more;"),
]

_LISTED = json.loads((Path(__file__).parents[1] / "data" / "redaction-cases.json").read_bytes())
# Each text, and what is left of it.
CASES = {
    **{case["text"]: case["expected"] for case in _LISTED},
    **{form.replace("{}", secret): form.replace("{}", "[redacted]") for form, secret in PASTED},
    **PRIVATE,
    **{text: text for text in HARMLESS},
}
