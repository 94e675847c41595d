//! The words with which a password is told, and those with which it is only talked about.
//!
//! Each list is one text of lower-case words with spaces between them.

/// How surely a noun means a password.
#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Sure,
    /// It has other meanings, so only a value that is no word counts.
    Ambiguous,
}

/// A noun may have an ending, and may end a compound. Case is ignored only in ASCII, so a noun in
/// another script lacks its first letter, and is listed again in capitals.
pub const NOUNS: &[(Certainty, &[&str])] = &[
    (Certainty::Sure, &["password", "passphrase", "passcode", "pin code"]),
    (Certainty::Sure, &["contraseña", "contrasena", "contrasenya", "senha", "palavra-passe"]),
    (Certainty::Sure, &["mot de passe", "mots de passe", "passwort", "kennwort", "wachtwoord"]),
    (Certainty::Sure, &["lösenord", "passord", "adgangskode", "salasana", "jelszó", "heslo"]),
    (Certainty::Sure, &["hasło", "hasła", "hasłem", "haslo", "kata sandi", "mật khẩu"]),
    (Certainty::Sure, &["şifre", "Şifre", "ŞİFRE", "sifre", "parolası", "parolam", "parolan"]),
    (Certainty::Sure, &["арол", "АРОЛ", "密码", "密碼", "口令", "パスワード", "暗証番号"]),
    (
        Certainty::Sure,
        &["비밀번호", "패스워드", "비번", "암호", "पासवर्ड", "كلمة المرور", "كلمة السر"],
    ),
    (Certainty::Ambiguous, &["parola", "clave", "pass", "mdp", "pw", "pwd", "passwd"]),
    (Certainty::Ambiguous, &["api key", "token", "secret"]),
];

/// What joins a noun to its value, like "is".
const VERBS: &str = "is was be are es era será sea é foi está est était sera c'est ist lautet \
    war wäre è sarà wordt luidt är er je adalah là это будет был такой це буде був такий jest brzmi \
    będzie है هي";
/// These do so too, but as often lead to something else: "set it to", "send it to".
const PREPOSITIONS_OF_CHANGE: &str = "to as a por para en à par auf zu in naar op на na";
const SIGNS: &str = ": = ： - – — -> => →";
/// In scripts without spaces, and in Korean, the joint is the end of what stands before the value.
const JOINING_ENDINGS: &str = "是 为 為 成 成了 は が を 는 은 를 을 가";
/// They may stand between the joint and the value.
const FILLERS: &str = "now still just simply currently actually always probably literally ahora \
    agora maintenant jetzt nun ora adesso nu теперь сейчас тепер зараз teraz artık";
/// What may follow a value in Japanese and Korean without going on to say something else.
const CLOSING_STARTS: &str = "です だ にし に変 に設 입니 이에 예요 이야 야 으로 로";
/// What joins a value to a noun after it: "use X as the password".
const BACKWARD_JOINTS: &str = "as is for como es é comme est als ist come è jako как як 作为";
const DETERMINERS: &str = "the a my our your new la el mi su tu o minha le mon das mein het mijn";

/// After one of these comes what a password is for, and not the password.
const PREPOSITIONS: &str = "for of on in at from with by via using user account de del da do dos \
    du des pour sur für von vom im per di della voor van для от до від к в dla";
/// After the noun, these make it a part of something else: "the password field".
const COMPOUND_HEADS: &str = "field fields hash hashes hashing reset policy length file files manager \
    prompt input column form page box check rule rules strength validation validator regex pattern \
    store storage auth authentication type parameter param argument option flag variable label \
    expiry limit count id name format size timeout test tests change recovery protection entry \
    encoder hasher generator rotation min max minimum maximum requirement requirements and or";

/// Names of algorithms and formats, which look like passwords for their digits.
const TECHNICAL_STEMS: &str = "sha md argon pbkdf bcrypt scrypt base utf aes rsa oauth ntlm ipv \
    http tls ssl pkcs x hmac blake rc des ed wpa ec s k v int uint u i f varchar python win log \
    scram-sha hmac-sha pkcs# ntlmv latin iso rfc cve chacha hs rs es auth";
/// What is said about a password, and so is not one.
const ORDINARY_WORDS: &str = "wrong right correct incorrect invalid valid empty blank weak strong \
    short long good bad fine ok okay safe unsafe secure insecure secret private public optional \
    mandatory necessary unnecessary unknown known hidden shown seen set unset reset sent kept lost \
    gone stolen broken forgotten given taken chosen written read built made held left put found \
    there here below above elsewhere where what which that this it mine yours ours theirs not no \
    yes too also old new same different similar identical unique random simple complex easy hard \
    plain plaintext cleartext clear text default present absent stale current temporary permanent \
    ready done enough needed used out in on off up over back again now then first last next one \
    important irrelevant relevant sufficient insufficient redundant obsolete legacy common local \
    global internal external static dynamic constant numeric alphanumeric lowercase uppercase \
    ascii unicode binary opaque literal raw void corrupt bogus fake real dummy due open free \
    something anything nothing whatever everywhere nowhere somewhere inline implicit explicit \
    bcrypt scrypt hash json yaml env stdin vault keychain keyring trivial obvious unclear intact \
    falsch richtig leer erforderlich abgelaufen ungültig vergessen incorrecta incorrecto correcta \
    obligatoria requerida errada incorreta obrigatória inválida invalide obligatoire requis oublié \
    sbagliata obbligatoria fout onjuist verplicht błędne wymagane nieprawidłowe yanlış hatalı";
const ORDINARY_ENDINGS: &str = "ed ing ly able ible ive less ous ful ent tion";

fn is_in(list: &str, word: &str) -> bool {
    let bytes = list.as_bytes();
    let is_whole = |start: usize| {
        (start == 0 || bytes[start - 1] == b' ')
            && bytes.get(start + word.len()).is_none_or(|next| *next == b' ')
    };
    !word.contains(' ') && memchr::memmem::find_iter(bytes, word).any(is_whole)
}

/// What a word does between a noun and its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Nothing but the value is likely to follow.
    Joint,
    /// The value may follow.
    LooseJoint,
    Filler,
    Preposition,
    Other,
}

pub fn role_of(word: &str) -> Role {
    let ends_in_joint = || JOINING_ENDINGS.split(' ').any(|ending| word.ends_with(ending));
    if is_in(VERBS, word) || is_in(SIGNS, word) || (!word.is_ascii() && ends_in_joint()) {
        Role::Joint
    } else if is_in(FILLERS, word) {
        Role::Filler
    } else if is_in(PREPOSITIONS, word) {
        Role::Preposition
    } else if is_in(PREPOSITIONS_OF_CHANGE, word) {
        Role::LooseJoint
    } else {
        Role::Other
    }
}

pub fn is_backward_joint(word: &str) -> bool {
    is_in(BACKWARD_JOINTS, word)
}

pub fn is_determiner(word: &str) -> bool {
    is_in(DETERMINERS, word)
}

pub fn is_compound_head(word: &str) -> bool {
    is_in(COMPOUND_HEADS, word)
}

pub fn starts_with_closing(text: &str) -> bool {
    CLOSING_STARTS.split(' ').any(|start| text.starts_with(start))
}

/// As `sha256`, `utf-8` and `argon2id` are.
pub fn is_technical(word: &str) -> bool {
    let Some(digit_offset) = word.find(|character: char| character.is_ascii_digit()) else {
        return false;
    };
    let (stem, rest) = word.split_at(digit_offset);
    let stem = stem.trim_end_matches(['-', '_']);
    // One letter and a digit also begin `s3cret`.
    is_in(TECHNICAL_STEMS, stem) && (stem.len() > 1 || !rest.contains(char::is_alphabetic))
}

pub fn is_ordinary(word: &str) -> bool {
    is_in(ORDINARY_WORDS, word)
        || is_compound_head(word)
        || ORDINARY_ENDINGS.split(' ').any(|ending| word.ends_with(ending))
}
