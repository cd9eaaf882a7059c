// Numbers as the rest of the page writes them (results/numbers.py), and as people type them.

const DASH = "–";

// Python rounds an exact tie, such as 0.0625, to the even digit, and toFixed rounds it up.
function fixed(size, decimals) {
  const [, kept, last] = size.toFixed(decimals + 60).match(/^(.*(\d))\.?50{59}$/) ?? [];
  return kept && last % 2 === 0 ? kept : size.toFixed(decimals);
}

const grouped = (text) => text.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
const scientific = (size, decimals) => size.toExponential(decimals).replace(/(e[+-])(\d)$/, "$10$2");

// Three decimals, with more where rounding would pass a value off as exactly 0 or 1.
function numberText(value) {
  if (Number.isNaN(value)) return DASH;
  const [sign, size] = [value < 0 ? "-" : "", Math.abs(value)];
  if (size === Infinity) return `${sign}∞`;
  if (size >= 1e9 || (size > 0 && size < 1e-5)) return sign + scientific(size, 1);
  const gap = Number(Math.min(size, 1 - size).toFixed(12));
  const usual = gap > 0 && gap < 0.001 ? Math.min(8, 1 - Math.floor(Math.log10(gap))) : 3;
  return sign + grouped(fixed(size, size >= 100 ? 1 : size >= 10 ? 2 : usual));
}

// A proportion with the digits of numberText.
function percentText(share) {
  const text = numberText(share);
  if (!Number.isFinite(share)) return text;
  if (text.includes("e")) return `${(100 * text).toExponential(1)}%`;
  return `${(100 * text).toFixed(text.split(".")[1].length - 2)}%`;
}

// A count, or a sum of weights.
function countText(value) {
  if (value >= 1e16 || (value > 0 && value < 1e-4)) return scientific(value, 2).replace(/\.?0+e/, "e");
  if (Math.abs(value - Math.round(value)) <= 1e-12 * value) return grouped(String(Math.round(value)));
  return value >= 10 ? grouped(fixed(value, 1)) : String(Number(value.toPrecision(3)));
}

// Text without its case, spaces and Unicode form. A Japanese keyboard gives 。、ー for the point, comma and minus.
function folded(text) {
  const plain = text.normalize("NFKC").toLowerCase().replace(/\s/g, "");
  return plain.replaceAll("。", ".").replaceAll("、", ",").replace(/[−ー]/g, "-");
}

// The number in 0.3, 0,3, 30%, 1,500 or ¥1,500, and otherwise NaN. A whole number beyond 2**53 is a BigInt.
function typedNumber(typed) {
  let text = folded(typed).replace(/^\p{Sc}|[\p{Sc}円]$/u, "");
  const hasThousands = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text);
  // 35e-2 is rounded once, exactly as 0.35 is.
  text = (hasThousands ? text.replaceAll(",", "") : text.replace(",", ".")).replace(/%$/, "e-2");
  if (/^[+-]?(inf|∞)$/.test(text)) return text[0] === "-" ? -Infinity : Infinity;
  if (/^-?\d{16,}$/.test(text)) return BigInt(text);
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(text) ? Number(text) : NaN;
}

// As typedNumber, and for a result such as <0.1, a number just beyond its limit.
function typedScore(typed) {
  const [, side, rest] = folded(typed).match(/^([<>]?)(.*)$/);
  const number = typedNumber(rest);
  if (!side) return number;
  return Number(number) + (side === "<" ? -1 : 1) * (Math.abs(Number(number)) * Number.EPSILON || Number.MIN_VALUE);
}

// The formulas of the metrics arrive as trees of NumPy's functions, such as ["divide", "tp", ["add", "tp", "fn"]].
const OPERATIONS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  power: (a, b) => (b === 0.5 ? Math.sqrt(a) : a ** b),
  negative: (a) => -a,
};

function calculate(tree, cells) {
  if (!Array.isArray(tree)) return cells[tree] ?? tree;
  const [name, ...operands] = tree;
  return (OPERATIONS[name] ?? Math[name])(...operands.map((operand) => calculate(operand, cells)));
}

// Scaling by a power of two changes no digit, and keeps products of extreme weights in range.
function metricOf(formula, { tp, fp, fn, tn }) {
  const factor = 2 ** Math.min(239 - Math.floor(Math.log2(tp + fp + fn + tn)), 500);
  return calculate(formula, { tp: tp * factor, fp: fp * factor, fn: fn * factor, tn: tn * factor });
}
