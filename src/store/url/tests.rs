use super::*;

#[test]
fn each_part_of_a_url_is_what_psql_takes_it_for() {
    for (url, expected) in [
        ("postgres://u:pear#tree@db/game", "dbname=game host=db password=pear#tree user=u"),
        ("postgres://u:a?b=c:d@e@db/game", "dbname=game host=db password=a?b=c:d@e user=u"),
        ("postgresql://u:a%2Fb@db1:1,[::1]:2,db3/g", "dbname=g host=db1,::1,db3 password=a/b port=1,2, user=u"),
        ("postgres://db?user=a@b&password=x+y", "host=db password=x+y user=a@b"),
        ("postgres://%2Frun%2Fpg/g?host=/tmp&ssl-mode=disable", "dbname=g host=/tmp sslmode=disable"),
        ("postgres://?options=-c+a%3D1&options=-c%20b%3D2&ssl=true", "options=-c a=1 -c b=2 sslmode=require"),
    ] {
        let parameters = split::parameters(url).unwrap();
        assert_eq!(
            Vec::from_iter(parameters.iter().map(|(name, value)| format!("{name}={value}"))).join(" "),
            expected
        );
    }
}

#[test]
fn every_host_gets_its_own_port_or_the_only_one() {
    for (url, expected) in [
        ("postgres://u@db1:1,db2:2/g", [("db1", 1), ("db2", 2)]),
        ("postgres:///g?host=db1,db2&port=7", [("db1", 7), ("db2", 7)]),
    ] {
        let hosts = DatabaseUrl::parse(url).unwrap().hosts;
        assert_eq!(Vec::from_iter(hosts.iter().map(|host| (host.get_host(), host.get_port()))), expected);
    }
}

#[test]
fn what_differs_from_psql_is_an_error_or_a_notice_and_shows_no_secret() {
    for (url, is_an_error, cause) in [
        ("host=db password=hunter2", true, "must begin with postgres://"),
        ("postgres://u:hunter2/x@db/g", true, "percent-encode"),
        ("postgres://u:123/hunter2@db/g", true, "percent-encode"),
        ("postgres://u:hunter2%ff@db/g", true, "percent-encode"),
        ("postgres:///g?host=a,b,c&port=1,2", true, "2 ports for 3 hosts"),
        ("postgres://db/g?sslmod=verify-full", true, "did you mean sslmode?"),
        ("postgres://db/g?channel_binding=require", true, "channel_binding"),
        ("postgres://db/g?sslmode=verify-ca&sslrootcert=/ca.pem", true, "SSL_CERT_FILE"),
        ("postgres://db/g?target_session_attrs=master", true, "not \"master\""),
        ("postgres://db/g?sslmode=verify-full&sslrootcert=/ca.pem", false, "the system's roots are trusted too"),
        ("postgres://db/g?sslmode=require&sslrootcert=/ca.pem", false, "not checked against sslrootcert"),
        ("postgres://db/g?sslpassword=hunter2", false, "\"sslpassword\" has no effect"),
    ] {
        let outcome = DatabaseUrl::parse(url).map(|url| url.notices.join("\n"));
        let (Ok(words) | Err(words)) = &outcome;
        assert!(outcome.is_err() == is_an_error && words.contains(cause), "{url}: {outcome:?}");
        assert!(!words.contains("hunter2"), "{words}");
    }
}
