//! Closed forms, written once as plain Rust.
//!
//! A function of [`Expr`]s records its steps. They are differentiated by rule, and then run by one loop on the host
//! or expanded into one kernel. So a density has its gradients on every device, and costs no compile time.

mod fits;
mod graph;
mod incomplete_gamma;
mod op;
mod program;
pub(crate) mod special;

pub(crate) use graph::Node;
pub use graph::{Expr, Operand};
pub(crate) use op::{Op, apply, for_each_op};
pub use program::{Function, Program};
