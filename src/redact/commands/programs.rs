//! How each program takes a password. Flags such as `--password` say so themselves, and are not here.

pub struct Program {
    /// Each may have a version after it.
    pub names: &'static [&'static str],
    /// One of these must come before the password, if there are any.
    pub subcommands: &'static [&'static str],
    pub place: Place,
    pub part: Part,
}

/// Where the argument with the password is.
#[derive(Clone, Copy)]
pub enum Place {
    /// Joined to one of these flags. Alone, the flag makes the program ask.
    Joined(&'static [&'static str]),
    /// After one of these flags, or joined to it.
    After(&'static [&'static str]),
    /// The same, but only before the command that the program runs.
    Leading(&'static [&'static str]),
    /// Among the first arguments that are no flags.
    Anywhere,
    /// The argument of this number, counting from 0 and leaving out flags and the subcommand.
    Numbered(usize),
    /// The last argument, if there is a short flag with this letter.
    LastWith(char),
    /// On its input, from `echo` or a here-string, if it has one of these flags or none is listed.
    Input(&'static [&'static str]),
}

/// Which part of that argument is the password.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    /// What follows this, as in `user:password`.
    Behind(&'static str),
    /// As in `user/password@database`.
    Between(char, char),
}

const fn takes(names: &'static [&'static str], place: Place) -> Program {
    Program { names, subcommands: &[], place, part: Part::Whole }
}

impl Program {
    const fn under(self, subcommands: &'static [&'static str]) -> Self {
        Self { subcommands, ..self }
    }

    const fn behind(self, mark: &'static str) -> Self {
        Self { part: Part::Behind(mark), ..self }
    }
}

const MYSQL: &[&str] = &[
    "mysql",
    "mysqldump",
    "mysqladmin",
    "mysqlimport",
    "mysqlcheck",
    "mysqlshow",
    "mysqlsh",
    "mariadb",
    "mariadb-dump",
    "mariadb-admin",
];
const MONGO: &[&str] =
    &["mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport"];
const LDAP: &[&str] =
    &["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "ldappasswd"];
const WITH_LOGIN: &[&str] =
    &["docker", "podman", "buildah", "skopeo", "nerdctl", "helm", "oras", "az", "oc", "cf"];
const KEY_STORE_FLAGS: &[&str] = &[
    "-storepass",
    "-keypass",
    "-srcstorepass",
    "-deststorepass",
    "-srckeypass",
    "-destkeypass",
    "-new",
];

pub const PROGRAMS: &[Program] = &[
    // Databases and brokers.
    takes(MYSQL, Place::Joined(&["-p"])),
    takes(&["mysqladmin"], Place::After(&["password"])),
    takes(MONGO, Place::After(&["-p"])),
    takes(&["cqlsh", "cypher-shell"], Place::After(&["-p"])),
    takes(&["redis-cli", "valkey-cli", "redis-benchmark"], Place::After(&["-a", "AUTH", "auth"])),
    takes(&["sqlcmd", "bcp", "osql", "isql", "tsql"], Place::After(&["-P"])),
    takes(&["mosquitto_pub", "mosquitto_sub", "ipmitool"], Place::After(&["-P"])),
    takes(&["rabbitmqctl"], Place::Numbered(1)).under(&["add_user", "change_password"]),
    Program {
        part: Part::Between('/', '@'),
        ..takes(&["sqlplus", "expdp", "impdp"], Place::Anywhere)
    },
    // Logging in elsewhere.
    takes(&["sshpass"], Place::Leading(&["-p"])),
    takes(&["plink", "pscp", "putty"], Place::After(&["-pw"])),
    takes(WITH_LOGIN, Place::After(&["-p"])).under(&["login"]),
    takes(WITH_LOGIN, Place::Input(&["--password-stdin"])),
    takes(&["curl"], Place::After(&["-u", "-U", "--user", "--proxy-user"])).behind(":"),
    takes(&["http", "https", "xh"], Place::After(&["-a", "--auth"])).behind(":"),
    takes(&["lftp"], Place::After(&["-u"])).behind(","),
    takes(LDAP, Place::After(&["-w"])),
    takes(&["ldappasswd", "slappasswd"], Place::After(&["-s"])),
    takes(&["smbclient", "rpcclient", "smbcacls"], Place::After(&["-U", "--user"])).behind("%"),
    takes(&["xfreerdp"], Place::Joined(&["/p:"])),
    takes(&["nmcli"], Place::After(&["password", "wifi-sec.psk"])),
    takes(&["wpa_passphrase"], Place::Numbered(1)),
    takes(&["snmpwalk", "snmpget"], Place::After(&["-c", "-A", "-X"])),
    // Keys and archives.
    takes(&["openssl"], Place::After(&["-passin", "-passout", "-pass", "-password"]))
        .behind("pass:"),
    takes(&["openssl"], Place::After(&["-k"])),
    takes(&["openssl"], Place::Numbered(0)).under(&["passwd"]),
    takes(&["keytool", "jarsigner"], Place::After(KEY_STORE_FLAGS)),
    takes(&["apksigner"], Place::After(&["--ks-pass", "--key-pass"])).behind("pass:"),
    takes(&["ssh-keygen"], Place::After(&["-N", "-P"])),
    takes(&["security"], Place::After(&["-p"])).under(&["unlock-keychain", "create-keychain"]),
    takes(&["security"], Place::After(&["-w", "-P"])).under(&["add-generic-password", "import"]),
    takes(&["zip", "unzip"], Place::After(&["-P"])),
    takes(&["7z", "7za", "7zz", "rar", "unrar"], Place::Joined(&["-p", "-hp"])),
    // Accounts.
    takes(&["htpasswd", "mosquitto_passwd"], Place::LastWith('b')),
    takes(&["net"], Place::Numbered(1)).under(&["user"]),
    takes(&["vault"], Place::Numbered(0)).under(&["login"]),
    takes(&["chpasswd"], Place::Input(&[])).behind(":"),
    takes(&["passwd", "smbpasswd", "kinit"], Place::Input(&[])),
    takes(&["sudo"], Place::Input(&["-S", "--stdin"])),
    takes(&["ConvertTo-SecureString"], Place::Numbered(0)),
];
