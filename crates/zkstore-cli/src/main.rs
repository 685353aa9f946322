//! The `zkstore` command.

mod args;
mod ceiling;
mod commands;
mod failure;
mod output;
mod scratch;
mod signals;

use std::alloc::System;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: ceiling::Capped<System> = ceiling::Capped(System);

/// Restore, inspect and repair Apache ZooKeeper data directories
///
/// Exits 0 when done; 1 when the data is damaged, differs, or cannot give what was asked; and 2 for
/// wrong arguments, or an I/O or network error.
#[derive(Debug, Parser)]
#[command(name = "zkstore", version, max_term_width = 100)]
#[command(after_help = "Examples:\n  zkstore check /var/lib/zookeeper\n  \
                        zkstore restore /var/lib/zookeeper --at 0x1a2b --out /srv/rolled-back")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,

    /// Give up rather than use more memory [default: 90% of the cgroup's or the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = args::size)]
    #[arg(help_heading = "Limits", hide_short_help = true)]
    max_memory: Option<u64>,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    ceiling::set(cli.max_memory);
    zkstore::fs::guard_mappings();
    let mut out = output::Output::new(cli.json);
    let outcome = cli.command.run(&mut out);
    scratch::remove_all();
    out.outlive_reader();
    let flushed = out.flush();
    let exit = outcome.and_then(|exit| flushed.map(|()| exit));
    exit.unwrap_or_else(|error| failure::report(&error)).into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn arguments_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
