//! Connecting to NATS with a login that is written in the URL.

use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::LinkError;

/// `url` is `nats://[USER:PASSWORD@ | TOKEN@]HOST[:PORT]`, or several such with commas between them. Once connected,
/// the client reconnects by itself.
pub async fn connect_nats(url: &str) -> Result<Client, LinkError> {
    let (addresses, login) = parse(url)?;
    let options = match login {
        Some(Login::Password { user, password }) => ConnectOptions::with_user_and_password(user, password),
        Some(Login::Token(token)) => ConnectOptions::with_token(token),
        None => ConnectOptions::new(),
    };
    options.name("woodward").connect(addresses.as_slice()).await.map_err(|error| {
        let names: Vec<_> = addresses.iter().map(|server| format!("{}:{}", server.host(), server.port())).collect();
        let servers = names.join(", ");
        match error.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                LinkError::NatsLogin { servers }
            }
            _ => LinkError::NatsUnreachable { servers, cause: error.to_string() },
        }
    })
}

#[derive(Debug, PartialEq)]
enum Login {
    Password { user: String, password: String },
    Token(String),
}

impl Login {
    fn parse(text: &str) -> Self {
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        match text.split_once(':') {
            Some((user, password)) => Self::Password { user: decode(user), password: decode(password) },
            None => Self::Token(decode(text)),
        }
    }
}

/// The login is cut out before the URL parser sees it. That parser would take part of a password with a `/` or `#` in
/// it for the host, and the library traces the addresses that it is given.
fn parse(url: &str) -> Result<(Vec<ServerAddr>, Option<Login>), LinkError> {
    let comma_may_be_in_login = url.contains('@') && !url.split(',').all(|part| part.contains("://"));
    let mut addresses = Vec::new();
    let mut login = None;
    for part in url.split(|c| c == ',' && !comma_may_be_in_login).map(str::trim) {
        let (scheme, mut hosts) = part.split_once("://").unwrap_or(("nats", part));
        if let Some((secret, rest)) = hosts.rsplit_once('@') {
            login.get_or_insert_with(|| Login::parse(secret));
            hosts = rest;
        }
        for host in hosts.split(',') {
            let address = format!("{scheme}://{}", host.trim()).parse::<ServerAddr>();
            addresses.push(address.ok().filter(|address| !address.host().is_empty()).ok_or(LinkError::InvalidNatsUrl)?);
        }
    }
    Ok((addresses, login))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_login_is_kept_apart_from_the_addresses() {
        let password = |password: &str| Some(Login::Password { user: "ann".into(), password: password.into() });
        for (url, hosts, login) in [
            ("localhost", "localhost", None),
            ("a:1, b:2", "a b", None),
            ("nats://t0ken@a:1", "a", Some(Login::Token("t0ken".into()))),
            ("nats://ann:p%40ss@a:1,nats://ann:p%40ss@b:2", "a b", password("p@ss")),
            ("tls://ann:12/#,@:x@a:1,b:2", "a b", password("12/#,@:x")),
        ] {
            let (addresses, found) = parse(url).unwrap();
            assert_eq!(addresses.iter().map(ServerAddr::host).collect::<Vec<_>>().join(" "), hosts);
            assert!(!addresses.iter().any(ServerAddr::has_user_pass));
            assert_eq!(found, login);
        }
    }

    #[tokio::test]
    async fn errors_never_show_the_login() {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = server.local_addr().unwrap();
        tokio::spawn(async move { while server.accept().await.is_ok() {} });

        let error = connect_nats(&format!("nats://s3cret:s3cret@{address}")).await.unwrap_err();
        assert!(error.to_string().contains(&address.to_string()), "{error}");
        assert!(!format!("{error:?}").contains("s3cret"));
        for url in ["", "nats://s3cret@", "http://s3cret@a", "nats://ann:s3cret", "nats://s3cret@a:port"] {
            assert!(matches!(parse(url), Err(LinkError::InvalidNatsUrl)), "{url}");
        }
    }
}
