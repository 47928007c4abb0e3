#include "umiak/ops/linalg/einsum.h"

#include <cctype>
#include <limits>
#include <map>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

constexpr Check kCheck{"einsum"};

/// A character for each axis. The axes of an ellipsis have the codes from 1 up, counted from the
/// last.
using Labels = std::string;
using Sizes = std::map<char, int64_t>;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Test>
Labels those_of(Labels labels, const Test& test) {
  std::erase_if(labels, std::not_fn(test));
  return labels;
}

/// The labels of `text`, in which an ellipsis has `spare` axes.
Labels spell_out(const std::string& text, int spare) {
  const size_t dots = text.find("...");
  Labels labels = text;
  if (dots != std::string::npos) labels.erase(dots, 3);
  kCheck.value(
      std::ranges::all_of(labels, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; }),
      "'", text, "' may hold only letters and one '...'");
  for (char code = 1; dots != std::string::npos && code <= spare; ++code)
    labels.insert(dots, 1, code);
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parse(std::string text, TensorList operands) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow) + ',';
  kCheck.value(std::ranges::count(left, ',') == std::ssize(operands), "'", text,
               "' does not have a term for each of ", operands.size(), " operands");
  Equation equation;
  Labels all;
  int widest = 0;
  size_t start = 0;
  for (const Tensor& operand : operands) {
    const std::string term = left.substr(start, left.find(',', start) - start);
    start += term.size() + 1;
    const int spare = operand.rank() - static_cast<int>(spell_out(term, 0).size());
    equation.inputs.push_back(spell_out(term, spare));
    kCheck.value(std::ssize(equation.inputs.back()) == operand.rank(), "'", term,
                 "' does not fit shape ", operand.shape());
    widest = std::max(widest, spare);
    all += spell_out(term, 0);
  }
  std::ranges::sort(all);
  const std::string right =
      arrow != std::string::npos
          ? text.substr(arrow + 2)
          : "..." + those_of(all, [&](char label) { return std::ranges::count(all, label) == 1; });
  equation.output = spell_out(right, widest);
  for (const char label : spell_out(right, 0)) {
    kCheck.value(has(all, label), "no operand has the result's axis '", label, "'");
    kCheck.value(std::ranges::count(right, label) == 1, "the result has '", label, "' twice");
  }
  return equation;
}

Shape shape_for(const Labels& labels, const Sizes& sizes) {
  Shape shape;
  for (const char label : labels) shape.push_back(sizes.at(label));
  return shape;
}

struct Term {
  Tensor value;
  Labels labels;

  Tensor in_order(const Labels& order) const {
    Dims axes;
    for (const char label : order) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return transpose(value, axes);
  }

  void drop(size_t axis, const Tensor& rest) {
    value = rest;
    labels.erase(axis, 1);
  }

  /// Leaves each label once and at its full size, by dropping broadcast axes and taking diagonals.
  void simplify(const Sizes& sizes) {
    for (size_t axis = labels.size(); axis-- > 0;) {
      const int at = static_cast<int>(axis);
      if (value.shape(at) != sizes.at(labels[axis])) drop(axis, squeeze(value, {at}));
    }
    for (size_t axis = labels.size(); axis-- > 0;) {
      const int at = static_cast<int>(axis);
      const int first = static_cast<int>(labels.find(labels[axis]));
      if (first == at) continue;
      const Tensor steps = arange(0, value.shape(at), 1, DType::Int64);
      drop(axis, gather_at({kCheck.op, first}, moveaxis(value, {at}, {first + 1}),
                           Tensors{steps, steps}));
    }
  }

  void sum_all_but(const Labels& kept) {
    Dims axes;
    for (const char label : labels) {
      if (!has(kept, label)) axes.push_back(static_cast<int64_t>(labels.find(label)));
    }
    if (!axes.empty()) value = sum(value, axes, false, value.dtype());
    labels = those_of(labels, [&](char label) { return has(kept, label); });
  }
};

/// One batch of matrix products, which sums over the labels that are not `kept`.
Term contract(Term x, Term y, const Labels& kept, const Sizes& sizes) {
  x.sum_all_but(kept + y.labels);
  y.sum_all_but(kept + x.labels);
  const Labels shared = those_of(x.labels, [&](char label) { return has(y.labels, label); });
  const Labels batch = those_of(shared, [&](char label) { return has(kept, label); });
  const Labels inner = those_of(shared, [&](char label) { return !has(kept, label); });
  const Labels rows = those_of(x.labels, [&](char label) { return !has(shared, label); });
  const Labels columns = those_of(y.labels, [&](char label) { return !has(shared, label); });
  const auto count = [&](const Labels& labels) { return element_count(shape_for(labels, sizes)); };
  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    return reshape(term.in_order(batch + down + across),
                   {count(batch), count(down), count(across)});
  };
  const Tensor left = matrices(x, rows, inner);
  const Tensor right = matrices(y, inner, columns);
  const Labels labels = batch + rows + columns;
  return {reshape(inner.empty() ? left * right : matmul(left, right), shape_for(labels, sizes)),
          labels};
}

struct Einsum {
  static constexpr std::string_view name = kCheck.op;
  std::string text;
  Equation equation;

  /// Lists the equation in full: with its result, and with a letter from 'a' on for every axis.
  void list_fields(Attributes& listed) const {
    Labels seen;
    const auto letters = [&](Labels labels) {
      for (char& label : labels) {
        if (!has(seen, label)) seen += label;
        label = static_cast<char>('a' + seen.find(label));
      }
      return labels;
    };
    std::string left;
    for (const Labels& input : equation.inputs) left += "," + letters(input);
    set_attribute(listed, "equation", left.substr(1) + "->" + letters(equation.output));
  }

  Sizes sizes_of(TensorList operands) const {
    Sizes sizes;
    for (size_t i = 0; i < operands.size(); ++i) {
      for (int axis = 0; axis < operands[i].rank(); ++axis) {
        const int64_t size = operands[i].shape(axis);
        int64_t& known =
            sizes.try_emplace(equation.inputs[i][static_cast<size_t>(axis)], 1).first->second;
        kCheck.value(agree(size, known) || size == 1 || known == 1, "in '", text, "', axis ", axis,
                     " of operand ", i, " has size ", size, " where another has ", known);
        if (known == 1 || (known == kUnknown && size != 1)) known = size;
      }
    }
    return sizes;
  }

  Spec infer(TensorList operands) const {
    const DType dtype = operands[0].dtype();
    kCheck.type(dtype != DType::Bool, "needs numbers, got bool");
    for (const Tensor& operand : operands) check_same_dtype(kCheck, operands[0], operand);
    return {shape_for(equation.output, sizes_of(operands)), dtype};
  }

  Tensor expand(TensorList operands) const {
    const Sizes sizes = sizes_of(operands);
    std::vector<Term> terms;
    for (size_t i = 0; i < operands.size(); ++i) {
      terms.push_back({operands[i], equation.inputs[i]});
      terms.back().simplify(sizes);
    }
    while (terms.size() > 1) {
      const auto [first, second] = smallest_product(terms, sizes);
      terms[first] =
          contract(terms[first], terms[second], needed_beside(terms, first, second), sizes);
      terms.erase(terms.begin() + static_cast<ptrdiff_t>(second));
    }
    terms[0].sum_all_but(equation.output);
    const Tensor out = terms[0].in_order(equation.output);
    // The result of a lone operand must not be a view of it.
    return operands.size() == 1 ? clone(out) : contiguous(out);
  }

  Labels needed_beside(const std::vector<Term>& terms, size_t first, size_t second) const {
    Labels needed = equation.output;
    for (size_t i = 0; i < terms.size(); ++i) {
      if (i != first && i != second) needed += terms[i].labels;
    }
    return needed;
  }

  std::pair<size_t, size_t> smallest_product(const std::vector<Term>& terms,
                                             const Sizes& sizes) const {
    std::pair<size_t, size_t> best{0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (size_t second = 1; second < terms.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        const Labels needed = needed_beside(terms, first, second);
        const Labels own = terms[first].labels + terms[second].labels;
        double elements = 1;
        for (const auto& [label, size] : sizes) {
          if (has(own, label) && has(needed, label)) elements *= static_cast<double>(size);
        }
        if (elements < least) best = {first, second};
        least = std::min(least, elements);
      }
    }
    return best;
  }
};

}  // namespace

Tensor einsum(std::string_view equation, TensorList operands) {
  const std::string text(equation);
  return call(Einsum{text, parse(text, operands)}, operands);
}

}  // namespace umiak
