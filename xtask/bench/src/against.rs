//! This build beside another one. That ratio is steadier than one to ZooKeeper.

use anyhow::Result;
use zkstore_harness::binary::Zkstore;
use zkstore_harness::state::State;

use super::measure::{self, ROUNDS, Timed};
use super::{Bench, Workload, job, table};

const ON_BIG: [&str; 5] = ["check", "du", "export", "diff DIR", "restore --out OUT --compress gz"];
const ON_LONG: [&str; 3] = ["log", "history / -R", "history / -R --json"];

pub(crate) fn run(bench: &Bench, name: &str, other: &Zkstore) -> Result<()> {
    let mut rows = Vec::new();
    for workload in &bench.workloads {
        workload.warm_page_cache()?;
        let expected = workload.expected()?;
        let restore = |zkstore: &Zkstore| {
            let run = measure::once(zkstore.command("restore", &workload.dir).arg("--json"))?;
            State::parse(run.stdout.clone())?.must_have_summary_of(&expected).map(|()| run)
        };
        let [theirs, ours] =
            measure::in_turns([&mut || restore(other), &mut || restore(&bench.zkstore)])?;
        rows.push(row("restore", workload, &theirs, &ours));
    }

    let on_big = ON_BIG.map(|line| (line, bench.big()));
    for (line, workload) in on_big.into_iter().chain(ON_LONG.map(|line| (line, bench.long()))) {
        workload.warm_page_cache()?;
        let run = |zkstore: &Zkstore| job::run(bench, zkstore, workload, line);
        let [theirs, ours] = measure::in_turns([&mut || run(other), &mut || run(&bench.zkstore)])?;
        rows.push(row(line, workload, &theirs, &ours));
    }

    table::print(["Work", name, "This build", "Times as fast", "Its peak RSS", "Ours"], &rows);
    println!("Whole processes, in turns: the medians of {ROUNDS} pairs, and the highest peaks.");
    println!("Every restore reached the generator's zxid, node count and digest.");
    Ok(())
}

fn row(work: &str, workload: &Workload, theirs: &Timed, ours: &Timed) -> [String; 6] {
    [
        format!("{work}, of {}", workload.name),
        format!("{:.3} s", theirs.median()),
        format!("{:.3} s", ours.median()),
        format!("{:.2}", theirs.ratio_to(ours)),
        format!("{} MB", theirs.peak_rss / 1_000_000),
        format!("{} MB", ours.peak_rss / 1_000_000),
    ]
}
