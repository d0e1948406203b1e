//! An expression's steps, in the order that they run.

use super::{
    Expr, Op, for_each_op,
    graph::{Graph, Node},
};
use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher},
    sync::Arc,
};

/// A closed form of its arguments, or `None` where there is none.
pub type Function = for<'a> fn(&[Expr<'a>]) -> Option<Expr<'a>>;

/// Its nodes are constants, arguments and steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    digest: u64,
    pub(crate) nodes: Arc<[Node]>,
    pub(crate) outputs: Arc<[usize]>,
}

/// Every launch hashes its program.
impl Hash for Program {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

macro_rules! listed {
    ($($op:ident),*) => { &[$(Op::$op),*] };
}

/// A wire form names an op by its place here.
const OPS: &[Op] = for_each_op!(listed);

impl Program {
    /// The function of this many arguments, which is NaN where one of them is.
    ///
    /// Given any `slopes`, it instead has an output for each: the derivative in that argument, times one more argument.
    pub fn new(
        function: Function,
        arguments: usize,
        slopes: &[usize],
        double: bool,
    ) -> Option<Self> {
        let graph = Graph::new(double);
        let all: Vec<_> = (0..=arguments).map(|number| graph.add(Node::Argument(number))).collect();
        let (&factor, given) = all.split_last()?;
        let value = given
            .iter()
            .fold(function(given)?, |value, given| given.is_number().select(value, f64::NAN));
        let scaled = |&at: &usize| {
            value.slope(given[at]).map_or(value.constant(0.0), |slope| slope * factor)
        };
        let outputs =
            if slopes.is_empty() { vec![value] } else { slopes.iter().map(scaled).collect() };

        let (mut kept, mut places, written) = (Vec::new(), HashMap::new(), graph.nodes.borrow());
        let outputs = outputs
            .iter()
            .map(|output| keep(&written, output.number, &mut kept, &mut places))
            .collect();
        Some(Self::of(kept, outputs))
    }

    fn of(nodes: Vec<Node>, outputs: Vec<usize>) -> Self {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((&nodes, &outputs));
        Self { digest, nodes: nodes.into(), outputs: outputs.into() }
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
    }

    /// Four numbers for each node, and then for each output.
    pub fn encode(&self) -> impl Iterator<Item = f64> {
        let nodes = self.nodes.iter().map(|node| match *node {
            Node::Step(op, [a, b, c]) => [op as usize, a, b, c].map(|number| number as f64),
            Node::Constant(bits) => [-1.0, f64::from_bits(bits), 0.0, 0.0],
            Node::Argument(number) => [-2.0, number as f64, 0.0, 0.0],
            Node::Infinity => [-3.0, 0.0, 0.0, 0.0],
            _ => [-4.0, 0.0, 0.0, 0.0],
        });
        nodes.chain(self.outputs.iter().map(|&output| [-5.0, output as f64, 0.0, 0.0])).flatten()
    }

    /// `None` unless it has an output, and reads only earlier nodes and this many arguments.
    pub fn decode(numbers: &[f64], arguments: usize) -> Option<Self> {
        let (mut nodes, mut outputs) = (Vec::new(), Vec::new());
        let (quads, []) = numbers.as_chunks() else { return None };
        for &[kind, a, b, c] in quads {
            let below = |number: f64, end: usize| {
                (0.0..end as f64).contains(&number).then_some(number as usize)
            };
            let earlier = |number| below(number, nodes.len());
            let node = match kind {
                -1.0 => a.is_finite().then_some(Node::Constant(a.to_bits()))?,
                -2.0 => Node::Argument(below(a, arguments)?),
                -3.0 => Node::Infinity,
                -4.0 => Node::Nan,
                -5.0 => {
                    outputs.push(earlier(a)?);
                    continue;
                }
                _ => Node::Step(
                    OPS[below(kind, OPS.len())?],
                    [earlier(a)?, earlier(b)?, earlier(c)?],
                ),
            };
            nodes.push(node);
        }
        (!outputs.is_empty()).then(|| Self::of(nodes, outputs))
    }
}

/// Puts node `number` in `kept`, after all that its value needs, and gives its place there.
fn keep(
    written: &[Node],
    number: usize,
    kept: &mut Vec<Node>,
    places: &mut HashMap<usize, usize>,
) -> usize {
    if let Some(&place) = places.get(&number) {
        return place;
    }
    let node = match written[number] {
        Node::Held(value) | Node::Sloped([value, ..]) => return keep(written, value, kept, places),
        Node::Step(op, operands) => {
            Node::Step(op, operands.map(|operand| keep(written, operand, kept, places)))
        }
        leaf => leaf,
    };
    kept.push(node);
    places.insert(number, kept.len() - 1);
    kept.len() - 1
}
