//! SASL's DIGEST-MD5, from RFC 2831. ZooKeeper uses it for the users in a JAAS file.

use md5::{Digest, Md5};

/// What ZooKeeper calls itself in this exchange.
pub(super) const URI: &str = "zookeeper/zk-sasl-md5";

/// Our answer to a challenge, and the proof that only a server which knows the password can give.
pub(super) struct Answer {
    pub(super) token: String,
    pub(super) proof: String,
}

impl Answer {
    /// `None` if the challenge is not one of DIGEST-MD5.
    pub(super) fn new(
        challenge: &[u8],
        (user, password): &(String, String),
        our_nonce: &str,
        uri: &str,
    ) -> Option<Answer> {
        let challenge = str::from_utf8(challenge).ok()?;
        let field = |name: &str| {
            let mut fields = challenge.split(',').filter_map(|field| field.split_once('='));
            fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim_matches('"'))
        };
        let (realm, nonce) = (field("realm").unwrap_or_default(), field("nonce")?);
        let secret = Md5::digest([user, realm, password].map(narrowest).join(&b':'));
        let key = Md5::new_with_prefix(secret).chain_update(format!(":{nonce}:{our_nonce}"));
        let key = key.finalize();
        let sign = |method: &str| {
            let request = Md5::digest(format!("{method}:{uri}"));
            Md5::digest(format!("{key:x}:{nonce}:00000001:{our_nonce}:auth:{request:x}"))
        };
        let user = user.replace('\\', r"\\").replace('"', "\\\"");
        let token = format!(
            "charset=utf-8,username=\"{user}\",realm=\"{realm}\",nonce=\"{nonce}\",nc=00000001,\
             cnonce=\"{our_nonce}\",digest-uri=\"{uri}\",response={:x},qop=auth",
            sign("AUTHENTICATE")
        );
        Some(Answer { token, proof: format!("rspauth={:x}", sign("")) })
    }
}

/// The RFC hashes a text in Latin-1 if it fits, and otherwise in UTF-8.
fn narrowest(text: &str) -> Vec<u8> {
    let latin: Result<Vec<u8>, _> = text.chars().map(u8::try_from).collect();
    latin.unwrap_or_else(|_| text.into())
}

#[cfg(test)]
mod tests {
    use super::Answer;

    #[test]
    fn it_gives_the_values_of_the_example_in_the_rfc() {
        let challenge = r#"realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth""#;
        let (login, uri) = (("chris".into(), "secret".into()), "imap/elwood.innosoft.com");
        let answer = Answer::new(challenge.as_bytes(), &login, "OA6MHXh6VqTrRk", uri).unwrap();
        assert!(answer.token.contains("response=d388dad90d4bbd760a152321f2143af7"));
        assert_eq!(answer.proof, "rspauth=ea40f60335c427b5527b84dbabcdfffd");
    }
}
