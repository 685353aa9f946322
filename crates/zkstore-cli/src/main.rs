//! The `zkstore` command.

mod args;
mod ceiling;
mod commands;
mod decoder;
mod failure;
mod help;
mod metrics;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod name_service;
mod output;
mod scratch;
mod signals;

use std::alloc::System;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

#[global_allocator]
static ALLOCATOR: ceiling::Capped<System> = ceiling::Capped(System);

/// Restore, inspect and repair Apache ZooKeeper data directories
///
/// It exits 0 when it is done. It exits 1 if the data is damaged, differs, or cannot give what you
/// asked for. It exits 2 for wrong arguments, or for an error of the disk or the network.
#[derive(Debug, Parser)]
#[command(name = "zkstore", version, max_term_width = 100)]
#[command(after_help = "Examples:
  zkstore prestart /etc/zookeeper/conf/zoo.cfg    if a server will not start, or its disk is full
  zkstore check /etc/zookeeper/conf/zoo.cfg       for all that is wrong with it
  zkstore undo --help                             for the options of one command")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,

    /// Stop if the command needs more memory than this [default: 90% of the cgroup's or the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = args::size)]
    #[arg(help_heading = "Limits", hide_short_help = true)]
    max_memory: Option<u64>,

    #[command(flatten)]
    access: args::AccessArgs,
}

fn main() -> ExitCode {
    let matches = help::grouped_by_job(Cli::command()).try_get_matches();
    let matches = matches.unwrap_or_else(|error| help::fit_to_print(error).exit());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    name_service::avoid_modules_if_static();
    ceiling::set(cli.max_memory);
    zkstore::fs::guard_mappings();
    signals::remove_scratch_when_killed();
    zkstore::fs::TempFolder::remove_abandoned();
    let mut out = output::Output::new(cli.json);
    let outcome = cli.access.apply().and_then(|()| cli.command.run(Cli::command, &mut out));
    scratch::remove_at_end();
    let flushed = out.outlive_reader().flush();
    let exit = outcome.and_then(|exit| flushed.map(|()| exit));
    exit.unwrap_or_else(|error| failure::advice::report(&error)).into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn arguments_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
