//! The binary alone: no C library, no tzdata, no `/etc`, `/dev`, `/proc` or `/tmp`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::Offset;
use zkstore_harness::process::{self, stdout_of};
use zkstore_harness::state::State;

use super::root::{Root, first_byte_from};
use super::{dns, must_end, must_export_sample, sample_state};

const IN_DNS: &str = "in-dns.test";
/// None of these modules is there, so a binary that obeyed this would find nothing.
const ABSENT_MODULES: &str = "passwd: sss systemd\ngroup: sss [SUCCESS=merge] systemd\n\
    initgroups: ldap\nhosts: mdns4_minimal [NOTFOUND=return] resolve myhostname\n";

pub(in crate::dist) fn test(binary: &Path) -> Result<()> {
    zkstore_harness::isolation::must_be_isolated()?;
    dns::serve(IN_DNS)?;
    test_with(binary, None)?;
    test_with(binary, Some(ABSENT_MODULES)).context("with absent modules in nsswitch.conf")
}

fn test_with(binary: &Path, nsswitch: Option<&str>) -> Result<()> {
    let root = Root::new("1000:1000", "/")?;
    root.files.copy(binary, "zkstore")?;
    root.add_sample()?;
    root.add_volume("out")?;
    nsswitch.map(|text| root.files.write("etc/nsswitch.conf", text)).transpose()?;
    restores(&root).context("restoring")?;
    knows_time_zones(&root).context("time zones")?;
    // These two add files to /etc.
    looks_up_users(&root).context("looking up users")?;
    looks_up_hosts(&root).context("looking up hosts")
}

fn restores(root: &Root) -> Result<()> {
    let report = State::parse(stdout_of(&mut root.zkstore("restore /data --json"))?)?;
    report.must_have_summary_of(&sample_state()?)?;
    stdout_of(&mut root.zkstore("restore /data --out /out/new"))?;
    must_export_sample(&mut root.zkstore("export /out/new"))
}

/// None of these zones has summer time, so the sample's date does not matter.
fn knows_time_zones(root: &Root) -> Result<()> {
    let in_utc = stdout_of(&mut root.zkstore("log /data --to 1"))?;
    let time: Timestamp = in_utc.split_whitespace().nth(1).context("no time is shown")?.parse()?;
    for (zone, minutes) in [("Asia/Tokyo", 540), ("Asia/Kathmandu", 345), ("America/Lima", -300)] {
        let expected =
            format!("{:.3}", time.display_with_offset(Offset::from_seconds(minutes * 60)?));
        let by_variable = stdout_of(root.zkstore("log /data --to 1").env("TZ", zone))?;
        let by_option = stdout_of(&mut root.zkstore(&format!("log /data --to 1 --tz {zone}")))?;
        for shown in [by_variable, by_option] {
            ensure!(shown.contains(&expected), "in {zone} it shows {shown:?}, not {expected}");
        }
    }
    Ok(())
}

fn looks_up_users(root: &Root) -> Result<()> {
    root.files.write("zoo.cfg", "dataDir=/data\nclientPort=2181\n")?;
    let as_guest = || root.zkstore("check /zoo.cfg --user guest");
    must_end(&mut root.zkstore("check /zoo.cfg"), 0, "can be restored")?;
    must_end(&mut as_guest(), 2, "no user called guest")?;
    root.files.write("etc/passwd", "guest:x:2000:2000::/:/bin/false\n")?;
    root.files.write("etc/group", "guest:x:2000:\n")?;
    must_end(&mut as_guest(), 1, "guest, may not write")?;

    // Now the group of the files may write, and only `/etc/group` says that the guest is in it.
    let data = root.files.path().join("data");
    process::run(Command::new("chmod").args(["-R", "g+w"]).arg(data))?;
    must_end(&mut as_guest(), 1, "guest, may not write")?;
    root.files.write("etc/group", "guest:x:2000:\nzookeeper:x:1000:guest\n")?;
    must_end(&mut as_guest(), 0, "can be restored")
}

fn looks_up_hosts(root: &Root) -> Result<()> {
    root.files.write("etc/hosts", "127.0.0.1 localhost in-hosts.test\n")?;
    root.files.write("etc/resolv.conf", "nameserver 127.0.0.1\nsearch test\n")?;
    for host in ["localhost", "in-hosts.test", IN_DNS, "in-dns"] {
        first_byte_from(|port| root.zkstore(&format!("mirror {host}:{port} --out /out/{host}")))?;
    }
    Ok(())
}
