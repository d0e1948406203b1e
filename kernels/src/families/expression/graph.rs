//! Expressions while they are written, and their derivatives.

use super::Op;
use std::{
    cell::RefCell,
    collections::HashMap,
    f64::consts::PI,
    ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub},
};

/// Its operands are the numbers of earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The bits of a finite `f64`.
    Constant(u64),
    Infinity,
    Nan,
    Argument(usize),
    Step(Op, [usize; 3]),
    /// Its operand, with no slope.
    Held(usize),
    /// Its first operand. Its slope has one more term: that of the second, times the third.
    Sloped([usize; 3]),
}

/// Equal nodes are kept once.
#[derive(Default)]
pub(super) struct Graph {
    pub double: bool,
    pub nodes: RefCell<Vec<Node>>,
    numbers: RefCell<HashMap<Node, usize>>,
    slopes: RefCell<HashMap<[usize; 2], Option<usize>>>,
}

impl Graph {
    pub(super) fn new(double: bool) -> Self {
        Self { double, ..Self::default() }
    }

    pub(super) fn add(&self, node: Node) -> Expr<'_> {
        let number = *self.numbers.borrow_mut().entry(node).or_insert_with(|| {
            self.nodes.borrow_mut().push(node);
            self.nodes.borrow().len() - 1
        });
        Expr { graph: self, number }
    }
}

/// A number in a closed form: a value, a parameter, or something made from them.
///
/// It has `+`, `-`, `*` and `/`, with another or with an `f64` on either side. A comparison gives 1 or 0, for `&`, `|` and
/// [`select`](Self::select). Gradients follow by the chain rule. Its precision is that of the tensors, and at least `f32`.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    graph: &'a Graph,
    pub(super) number: usize,
}

/// An [`Expr`] or an `f64`.
pub trait Operand<'a>: Copy {
    #[doc(hidden)]
    fn beside(self, other: Expr<'a>) -> Expr<'a>;
}

impl<'a> Operand<'a> for Expr<'a> {
    fn beside(self, _other: Expr<'a>) -> Expr<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Expr<'a>) -> Expr<'a> {
        match self {
            _ if self.is_nan() => other.graph.add(Node::Nan),
            f64::INFINITY => other.graph.add(Node::Infinity),
            f64::NEG_INFINITY => -other.graph.add(Node::Infinity),
            _ => other.graph.add(Node::Constant(self.to_bits())),
        }
    }
}

impl<'a> Expr<'a> {
    fn step(self, op: Op, second: impl Operand<'a>, third: impl Operand<'a>) -> Self {
        self.graph
            .add(Node::Step(op, [self, second.beside(self), third.beside(self)].map(|x| x.number)))
    }

    pub(super) fn primitive(self, op: Op, second: impl Operand<'a>) -> Self {
        self.step(op, second, self)
    }

    /// `value`, for a form that does not depend on its parameters.
    pub fn constant(self, value: f64) -> Self {
        value.beside(self)
    }

    /// The first in `f32`, and the second in `f64`.
    pub(crate) fn by_precision<T: Copy>(self, choices: [T; 2]) -> T {
        choices[usize::from(self.graph.double)]
    }

    /// `self * factor + term`, rounded once. Some shader compilers round twice.
    pub fn mul_add(self, factor: impl Operand<'a>, term: impl Operand<'a>) -> Self {
        self.step(Op::MulAdd, factor, term)
    }

    /// Whether `self < other`.
    pub fn below(self, other: impl Operand<'a>) -> Self {
        self.primitive(Op::Less, other)
    }

    /// Whether `self > other`.
    pub fn above(self, other: impl Operand<'a>) -> Self {
        other.beside(self).below(self)
    }

    /// Whether `self <= other`.
    pub fn at_most(self, other: impl Operand<'a>) -> Self {
        self.primitive(Op::AtMost, other)
    }

    /// Whether `self >= other`.
    pub fn at_least(self, other: impl Operand<'a>) -> Self {
        other.beside(self).at_most(self)
    }

    /// Whether the two are equal.
    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.primitive(Op::Equal, other)
    }

    pub(crate) fn is_number(self) -> Self {
        self.primitive(Op::IsNumber, self)
    }

    /// `then` where this comparison holds, and `otherwise` elsewhere. A NaN in the one that is not taken harms no gradient.
    pub fn select(self, then: impl Operand<'a>, otherwise: impl Operand<'a>) -> Self {
        self.step(Op::Select, then, otherwise)
    }

    /// This log-probability where `inside` holds, and minus infinity elsewhere.
    pub fn supported(self, inside: Self) -> Self {
        inside.select(self, f64::NEG_INFINITY)
    }

    /// The greatest whole number that is not above it.
    pub fn floor(self) -> Self {
        self.primitive(Op::Floor, self)
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.primitive(Op::Sqrt, self)
    }

    /// The natural logarithm, which is minus infinity at 0 and below.
    pub fn ln(self) -> Self {
        self.primitive(Op::Ln, f64::INFINITY)
    }

    /// `ln(1 + self)`, accurate near 0.
    pub fn ln_1p(self) -> Self {
        self.primitive(Op::Ln1p, f64::INFINITY)
    }

    /// `e^self`. It is 0 below -87 and infinite above 88, or -698 and 709 in `f64`.
    pub fn exp(self) -> Self {
        self.primitive(Op::Exp, f64::INFINITY)
    }

    /// `e^self - 1`, accurate near 0.
    pub fn exp_m1(self) -> Self {
        self.primitive(Op::ExpM1, f64::INFINITY)
    }

    /// `sin(π self)`, for a size below 2^22.
    pub fn sin_pi(self) -> Self {
        self.primitive(Op::SinPi, self)
    }

    /// `cos(π self)`, for a size below 2^22.
    pub fn cos_pi(self) -> Self {
        self.primitive(Op::CosPi, self)
    }

    /// The same value, through which no gradient flows.
    pub(crate) fn held(self) -> Self {
        self.graph.add(Node::Held(self.number))
    }

    /// The same value, whose slope in `input` is greater by `slope`.
    pub(crate) fn with_slope(self, input: Self, slope: Self) -> Self {
        self.graph.add(Node::Sloped([self, input, slope].map(|x| x.number)))
    }

    /// The derivative in `variable`, or `None` where that is 0 by its form.
    pub(super) fn slope(self, variable: Self) -> Option<Self> {
        let (graph, key) = (self.graph, [self.number, variable.number]);
        let known = graph.slopes.borrow().get(&key).copied();
        let number =
            known.unwrap_or_else(|| self.differentiate(variable).map(|slope| slope.number));
        graph.slopes.borrow_mut().insert(key, number);
        number.map(|number| Self { graph, number })
    }

    fn differentiate(self, variable: Self) -> Option<Self> {
        let one = self.constant(1.0);
        if self.number == variable.number {
            return Some(one);
        }
        let node = self.graph.nodes.borrow()[self.number];
        let (Node::Step(_, operands) | Node::Sloped(operands)) = node else { return None };
        let [a, b, c] = operands.map(|number| Self { number, ..self });
        let of = |operand: Self| operand.slope(variable);
        let times = |slope: Option<Self>, factor| {
            slope.map(|slope| if slope.number == one.number { factor } else { slope * factor })
        };
        let plus = |first: Option<Self>, second| first.into_iter().chain(second).reduce(Self::add);
        let Node::Step(op, _) = node else { return plus(of(a), times(of(b), c)) };
        match op {
            Op::Add => plus(of(a), of(b)),
            Op::Subtract => plus(of(a), of(b).map(Self::neg)),
            Op::Multiply => plus(times(of(a), b), times(of(b), a)),
            Op::MulAdd => plus(plus(times(of(a), b), times(of(b), a)), of(c)),
            Op::Divide => times(plus(of(a), times(of(b), -self)), 1.0 / b),
            Op::Negate => of(a).map(Self::neg),
            Op::Select => {
                let [then, otherwise] = [b, c].map(of);
                let zero = self.constant(0.0);
                then.or(otherwise)
                    .map(|_| a.select(then.unwrap_or(zero), otherwise.unwrap_or(zero)))
            }
            Op::Sqrt => times(of(a), 0.5 / self),
            Op::Ln => times(of(a), 1.0 / a),
            Op::Ln1p => times(of(a), 1.0 / (a + 1.0)),
            Op::Exp => times(of(a), self),
            Op::ExpM1 => times(of(a), a.exp()),
            Op::SinPi => times(of(a), PI * a.cos_pi()),
            Op::CosPi => times(of(a), -PI * a.sin_pi()),
            // The last two stand only behind slopes that are given.
            Op::Less
            | Op::AtMost
            | Op::Equal
            | Op::IsNumber
            | Op::Floor
            | Op::GammaSeries
            | Op::GammaSlope => None,
        }
    }
}

macro_rules! arithmetic {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Operand<'a>> $name<T> for Expr<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.primitive(Op::$op, other)
            }
        }

        impl<'a> $name<Expr<'a>> for f64 {
            type Output = Expr<'a>;

            fn $method(self, other: Expr<'a>) -> Expr<'a> {
                self.beside(other).primitive(Op::$op, other)
            }
        }
    )*};
}

arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.primitive(Op::Negate, self)
    }
}

impl BitAnd for Expr<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.select(other, 0.0)
    }
}

impl BitOr for Expr<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.select(1.0, other)
    }
}
