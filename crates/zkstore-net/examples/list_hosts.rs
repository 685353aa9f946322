//! Prints each address in a list, with its port. It connects to none.

use zkstore_net::Hosts;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let hosts: Hosts =
        std::env::args().nth(1).ok_or("give a list such as zk1:2181,zk2")?.parse()?;
    hosts.iter().for_each(|host| println!("{host}"));
    Ok(())
}
