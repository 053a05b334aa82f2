//! `fprec check`: the cases and their reproducers, the command, and random programs against enumeration.

mod cases;
mod command;
mod exhaustive;
mod lengths;
mod targets;
