//! The word lists that mark a name as private. Each list is one string, separated by spaces.

use super::PrivateKind;

/// What a value must look like to count as private under a name.
#[derive(Clone, Copy)]
pub enum Evidence {
    Any,
    /// Anything but a number that could be a count or a row's id.
    NotACount,
    /// At least this many digits.
    Digits(usize),
    /// Has digits, and is not just a year.
    MoreThanAYear,
    /// One long word of letters and digits, and not a UUID.
    Opaque,
    /// Looks like a password or a passphrase, and not like a name or a plain word.
    LikeAPassword,
}

pub struct TermGroup {
    pub kind: PrivateKind,
    pub evidence: Evidence,
    /// Terms that match anywhere in a name. A term of several words is written without spaces.
    pub anywhere: &'static str,
    /// Ambiguous terms, which match only at the end of a name: `user_pass`, but not `pass_mark`.
    pub at_the_end: &'static str,
}

/// The first match wins, so `ip_address` is not a street address.
pub const TERMS: &[TermGroup] = &[
    TermGroup {
        kind: PrivateKind::Credential,
        evidence: Evidence::NotACount,
        anywhere: "tokens secrets cookies hashes sessionid sessid sessiondata",
        at_the_end: "sid",
    },
    TermGroup {
        kind: PrivateKind::Credential,
        evidence: Evidence::Any,
        anywhere: "password passwd pwd pswd passphrase passcode passkey passwort kennwort contrasena motdepasse senha \
            secret token credential cookie hash jwt bearer csrf xsrf otp totp hotp seedphrase \
            recoveryphrase backupphrase seedword recoveryword backupword passwrd wachtwoord \
            losenord adgangskode salasana jelszo пароль 密码 密碼 \
            apikey accesskey privatekey privkey signingkey encryptionkey authkey sshkey masterkey sessionkey \
            licensekey licencekey appkey clientkey consumerkey recoverykey activationkey resetkey \
            authcode accesscode resetcode recoverycode backupcode verificationcode activationcode securitycode \
            securityanswer mfaseed mfacode twofactor connectionstring connstring connstr dsn invitecode webhookurl \
            psk sharedkey wifikey wpakey wepkey storepass keypass doorcode unlockcode \
            maidenname mothermaiden mothersmaiden challengeanswer recoveryanswer securityquestionanswer",
        at_the_end: "pass passw pword pw pin salt pepper creds auth authorization passord haslo heslo sifre",
    },
    // A mnemonic is a wallet's seed phrase, or a short code such as EUR.
    TermGroup {
        kind: PrivateKind::Credential,
        evidence: Evidence::LikeAPassword,
        anywhere: "mnemonic",
        at_the_end: "",
    },
    TermGroup {
        kind: PrivateKind::Email,
        evidence: Evidence::NotACount,
        anywhere: "email mailaddress",
        at_the_end: "mail",
    },
    TermGroup {
        kind: PrivateKind::NetworkAddress,
        evidence: Evidence::Digits(1),
        anywhere: "ip ipv ipaddress ipaddr remoteaddr macaddress",
        at_the_end: "",
    },
    TermGroup {
        kind: PrivateKind::Phone,
        evidence: Evidence::Digits(4),
        anywhere: "phone telefon fax telefax msisdn whatsapp cellnumber contactnumber mobilenumber",
        at_the_end: "tel mobile cell contact",
    },
    TermGroup {
        kind: PrivateKind::Postcode,
        evidence: Evidence::Digits(1),
        anywhere: "postcode postalcode zipcode zipplus pincode plz",
        at_the_end: "postal zip",
    },
    TermGroup {
        kind: PrivateKind::StreetAddress,
        evidence: Evidence::NotACount,
        anywhere: "address addr adresse street streetname strasse housenumber pobox",
        at_the_end: "",
    },
    TermGroup {
        kind: PrivateKind::IdentityNumber,
        evidence: Evidence::Digits(3),
        anywhere: "ssn socialsecurity socialinsurance nationalinsurance nationalid governmentid identitynumber \
            idcard passport passportid taxid taxpayerid taxnumber taxidentification vatid vatnumber \
            licensenumber licencenumber driverlicense driverslicense driverlicence driverslicence \
            driverlic driverslic drivinglicense drivinglicence dlnumber nhsnumber aadhaar ssnid socialsecurityid \
            driverlicenseid driverslicenseid taxfilenumber",
        at_the_end: "tin itin ein sin nino cpf mrn idnumber",
    },
    TermGroup {
        kind: PrivateKind::CardNumber,
        evidence: Evidence::Digits(3),
        anywhere: "cardnumber creditcard debitcard ccnumber ccnum cardlast cardonfile cvv cvc",
        at_the_end: "pan",
    },
    TermGroup {
        kind: PrivateKind::AccountNumber,
        evidence: Evidence::Digits(4),
        anywhere: "iban accountnumber accountno accountnum acctnumber acctno bankaccount routingnumber sortcode",
        at_the_end: "",
    },
    TermGroup {
        kind: PrivateKind::AccountNumber,
        evidence: Evidence::Digits(8),
        anywhere: "",
        at_the_end: "account acct",
    },
    TermGroup {
        kind: PrivateKind::BirthDate,
        evidence: Evidence::MoreThanAYear,
        anywhere: "dob dateofbirth birthdate birthdatetime birthday birthdt bday bdate bornon bornat borndate \
            geburtsdatum",
        at_the_end: "born birth",
    },
    TermGroup {
        kind: PrivateKind::Credential,
        evidence: Evidence::Opaque,
        anywhere: "",
        at_the_end: "key session sess nonce digest signature sig",
    },
    TermGroup {
        kind: PrivateKind::Credential,
        evidence: Evidence::LikeAPassword,
        anywhere: "",
        at_the_end: "login logon signin unlock wifi wlan wpa hotspot seed recovery clave parola",
    },
];

/// After a private term, these words make the name one of public metadata: `token_count`, `email_verified`.
pub const METADATA_WORDS: &str = "id uuid guid fk date time timestamp ts year month day age count total length len \
    size limit usage used cost price amount rate score strength attempt failure sent opened verified confirmed \
    valid enabled required changed created updated modified expire expiry expiration ttl lifetime timeout \
    status state flag type kind category class format version algorithm algo method scheme policy scope \
    provider carrier brand model issuer name label title subject template campaign description symbol \
    consent opt preference notification frequency domain city town region province county district country \
    set change g mg";

/// Metadata words that count only at the end: `token_issued_at`, but not `card_on_file`.
pub const FINAL_METADATA_WORDS: &str = "at on";

/// A number is a count under a name that starts with one of these: `max_token`.
pub const COUNT_PREFIXES: &str = "n number total max min avg input output prompt completion";

/// Words that do not change the meaning of the term before them: `phone_number`, `salt_hex`.
pub const FILLERS: &str =
    "number value val text string str data json line code hex raw plain enc encrypted hashed";

/// Words that are often joined to the front of a short term: `clientip`, `userssn`.
pub const OWNER_PREFIXES: &str = "user client customer employee patient member admin account owner home work office \
    last login remote source src dest server host billing shipping ship db smtp wifi wpa basic proxy pw pwd pass";

/// Words that contain a private term by coincidence.
pub const LOOKALIKES: &str = "secretar secretion tokeniz tokenis voicemail phoneme phonetic microphone headphone \
    earphone smartphone saxophone xylophone addressee addressed";

/// For a column with one of these names, the table's name says what it holds: `api_keys.value`, `addresses.line_1`.
pub const GENERIC_COLUMNS: &str = "id key value val data code number line";

/// The last word of a column of ids or product codes, which are random or numeric without being private.
pub const IDS: &str = "id uuid guid ulid sku isbn ean upc gtin barcode";

/// Words that mark the name column of a name/value table.
pub const LABEL_COLUMNS: &str = "name key k type kind label setting option param parameter property prop attribute attr field variable var item \
    column col";
/// Words that mark the value column of a name/value table.
pub const VALUE_COLUMNS: &str =
    "value val v data content setting payload answer old new before after previous";
/// A column named for one of these says what its whole row is about: `field` in `changes(field, was, now)`.
pub const FIELD_COLUMNS: &str =
    "field column col attribute attr property prop setting option param parameter variable var";
/// The last word of a column that says when, by whom or to which record something was done.
pub const BOOKKEEPING_COLUMNS: &str = "at on by date time timestamp table action operation";
/// Words that mark a table of settings, in which a column of any name may hold a setting's value.
pub const SETTINGS_TABLES: &str = "setting config configuration option preference pref properties param parameter env variable meta metadata kv";

/// The value after one of these labels names an event or a method, and not a secret: `"method": "password"`.
pub const EVENT_LABELS: &str = "status state action event error reason method";

/// Names of secrets that are also ordinary data: `["salt", "pepper"]`.
pub const EVERYDAY_WORDS: &str = "salt pepper pass pin cookie hash bearer auth authorization mnemonic sid";

/// Flags and empty values, which are public whatever their column is called.
pub const FLAGS: &str = "0 1 true false yes no y n t f on off none null n/a";

/// Words that appear in nearly every sentence, and in no seed phrase.
pub const GRAMMAR_WORDS: &str = "the and for with from was were are not but had has his her its our their your \
    who which than been would could should out per via und der die das les des une los las del que con por";

/// What comes before the `#` of a number that is no secret: `Order#1042`.
pub const NUMBERED_THINGS: &str = "order invoice item issue ticket case bug task job ref room unit suite apt lot batch store part build track";

/// Whether the list has the word, or its singular.
pub fn list_has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| is_word_or_plural(word, listed))
}

/// The same word, or its plural.
pub fn is_word_or_plural(word: &str, singular: &str) -> bool {
    matches!(word.strip_prefix(singular), Some("" | "s"))
        || (singular.ends_with('s') && word.strip_suffix("es") == Some(singular))
}

pub const PUBLIC_SUBJECTS: &str = "url uri path file content image icon commit block row";
