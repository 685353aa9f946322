use std::fmt;

/// The number that says which operation a transaction holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpCode(pub i32);

macro_rules! op_codes {
    ($($constant:ident = $code:literal, $name:literal;)*) => {
        impl OpCode {
            $(
                #[doc = concat!("`", $name, "`")]
                pub const $constant: OpCode = OpCode($code);
            )*

            /// Every type that ZooKeeper logs.
            pub const KNOWN: &[OpCode] = &[$(OpCode::$constant),*];

            /// ZooKeeper's name for it, if it is known.
            pub fn name(self) -> Option<&'static str> {
                match self {
                    $(OpCode::$constant => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

op_codes! {
    CREATE = 1, "create";
    DELETE = 2, "delete";
    SET_DATA = 5, "setData";
    SET_ACL = 7, "setACL";
    CHECK = 13, "check";
    MULTI = 14, "multi";
    CREATE2 = 15, "create2";
    RECONFIG = 16, "reconfig";
    CREATE_CONTAINER = 19, "createContainer";
    DELETE_CONTAINER = 20, "deleteContainer";
    CREATE_TTL = 21, "createTTL";
    CREATE_SESSION = -10, "createSession";
    CLOSE_SESSION = -11, "closeSession";
    ERROR = -1, "error";
}

impl fmt::Display for OpCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => f.pad(&format!("unknown({})", self.0)),
        }
    }
}
