#include "umiak/ops/linalg/matmul.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// How one side of a product is read as a batch of matrices.
struct Side {
  bool left;
  bool transposed;

  Shape matrices(const Shape& shape) const {
    if (shape.rank() == 1) return shape.insert(left ? 0 : 1, 1);
    Shape read = shape;
    if (transposed) std::swap(read[read.rank() - 2], read.back());
    return read;
  }

  Array matrices(const Array& x) const {
    if (x.rank() == 1) return x.strided(matrices(x.shape()), x.strides().insert(left ? 0 : 1, 1));
    return transposed ? x.move_axis(x.rank() - 1, x.rank() - 2) : x;
  }
};

int64_t rows_of(const Shape& matrices) { return matrices[matrices.rank() - 2]; }

/// A batch of matrices as one tall matrix.
Tensor stacked(const Tensor& x) { return x.rank() == 2 ? x : flatten(x, 0, -2); }

/// `matmul` of matrices. Columns times rows are elementwise work, and fuse as that.
Tensor product(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  const Shape columns = Side{true, transpose_x}.matrices(x.shape());
  if (columns.back() != 1 || x.is_symbol() || y.is_symbol()) {
    return matmul(x, y, transpose_x, transpose_y);
  }
  return reshape(x, columns) * reshape(y, Side{false, transpose_y}.matrices(y.shape()));
}

struct Matmul {
  static constexpr std::string_view name = "matmul";
  static constexpr bool keeps_lod = true;
  Check check;
  bool transpose_x = false;
  bool transpose_y = false;
  UMIAK_FIELDS(check, transpose_x, transpose_y)

  Side left() const { return {true, transpose_x}; }
  Side right() const { return {false, transpose_y}; }

  /// The result's shape with the axes that vectors leave out.
  Shape products(const Shape& x, const Shape& y) const {
    const Shape a = left().matrices(x);
    const Shape b = right().matrices(y);
    check.value(agree(a.back(), rows_of(b)), "shapes ", x, " and ", y,
                " do not multiply: ", a.back(), " columns meet ", rows_of(b), " rows");
    Shape shape = broadcast_shapes(check, batch_of(a), batch_of(b));
    shape.push_back(rows_of(a));
    shape.push_back(b.back());
    return shape;
  }

  Spec infer(const Tensor& x, const Tensor& y) const {
    check.value(x.rank() > 0 && y.rank() > 0, "needs at least one axis on each side, got shapes ",
                x.shape(), " and ", y.shape());
    check.value(x.dtype() == y.dtype(), "needs one dtype, got ", x.dtype(), " and ", y.dtype());
    check.type(x.dtype() != DType::Bool, "needs numbers, got bool");
    Shape shape = products(x.shape(), y.shape());
    if (x.rank() == 1) shape = shape.erase(shape.rank() - 2);
    if (y.rank() == 1) shape = shape.erase(shape.rank() - 1);
    return {shape, x.dtype()};
  }

  void multiply(const Backend& on, const Array& x, const Array& y, const Array* bias,
                const Array& out) const {
    const bool vectors = x.rank() == 1 || y.rank() == 1;
    on.matmul(left().matrices(x), right().matrices(y), bias,
              vectors ? on.reshape(out, products(x.shape(), y.shape())) : out);
  }

  /// Batches of products with a vector on one side, which do little with each element.
  Fusion fusion_for(const Tensor& x, const Tensor& y) const {
    if (x.rank() < 3 || x.rank() != y.rank() || is_complex(x.dtype())) return {};
    const Shape shape = products(x.shape(), y.shape());
    if (rows_of(shape) > 1 && shape.back() > 1) return {};
    return {Fusion::Form::Fold, x.rank() - 2};
  }

  void run(const Backend& on, const Array& x, const Array& y, const Array& out) const {
    multiply(on, x, y, nullptr, out);
  }

  Keep keep_for(const Saved& saved) const {
    return Keep::input(0).when(saved.wants(1)) | Keep::input(1).when(saved.wants(0));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Shape& x_shape = saved.spec(0).shape;
    const Shape& y_shape = saved.spec(1).shape;
    const bool x_vector = x_shape.rank() == 1;
    const bool y_vector = y_shape.rank() == 1;
    const bool flip_x = transpose_x && !x_vector;
    const bool flip_y = transpose_y && !y_vector;
    const Tensor g = x_vector || y_vector ? reshape(grad, products(x_shape, y_shape)) : grad;

    Grads grads(2);
    if (saved.wants(0)) {
      const Tensor y = conj(y_vector ? unsqueeze(saved.input(1), {1}) : saved.input(1));
      grads[0] = flip_x ? product(y, g, flip_y, true) : product(g, y, false, !flip_y);
    }
    if (saved.wants(1)) {
      const Tensor x = conj(x_vector ? unsqueeze(saved.input(0), {0}) : saved.input(0));
      // A matrix that served a whole batch gets its gradient from one product.
      const bool shared = y_shape.rank() <= 2 && !flip_x;
      const Tensor a = shared ? stacked(x) : x;
      const Tensor b = shared ? stacked(g) : g;
      grads[1] = flip_y ? product(b, a, true, flip_x) : product(a, b, !flip_x, false);
      if (y_vector) grads[1] = squeeze(grads[1], {-1});
    }
    return grads;
  }
};

struct Linear {
  static constexpr std::string_view name = "linear";
  static constexpr bool keeps_lod = true;
  static constexpr Matmul kProduct{{name}};

  Spec infer(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
    const Check check{name};
    const Spec spec = kProduct.infer(x, weight);
    check.value(bias.dtype() == spec.dtype, "bias must be ", spec.dtype, ", got ", bias.dtype());
    check.value(broadcasts_to(bias.shape(), spec.shape), "a bias of shape ", bias.shape(),
                " does not broadcast to ", spec.shape);
    return spec;
  }

  void run(const Backend& on, const Array& x, const Array& weight, const Array& bias,
           const Array& out) const {
    kProduct.multiply(on, x, weight, &bias, out);
  }

  Keep keep_for(const Saved& saved) const { return kProduct.keep_for(saved); }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads = kProduct.backward(grad, saved);
    grads.push_back(grad);
    return grads;
  }
};

void check_ranks(const Check& check, const Tensor& x, int x_rank, const Tensor& y, int y_rank) {
  check.value(x.rank() == x_rank && y.rank() == y_rank, "needs ranks ", x_rank, " and ", y_rank,
              ", got shapes ", x.shape(), " and ", y.shape());
}

void check_batches(const Check& check, const Tensor& x, const Tensor& y) {
  check_ranks(check, x, 3, y, 3);
  check.value(agree(x.shape(0), y.shape(0)), "the batches of ", x.shape(), " and ", y.shape(),
              " differ");
}

Tensor add_product(const Check& check, const Tensor& input, const Tensor& x, const Tensor& y,
                   double beta, double alpha) {
  check.type(is_inexact(x.dtype()), "needs floating or complex tensors, got ", x.dtype());
  const Spec spec = Matmul{check}.infer(x, y);
  check.value(input.dtype() == spec.dtype && broadcasts_to(input.shape(), spec.shape),
              "input must be ", spec.dtype, " and broadcast to ", spec.shape, ", got ",
              input.dtype(), " ", input.shape());
  const Tensor term = beta == 0 ? where(zeros_like(input, DType::Bool), input, 0) : input * beta;
  return alpha == 1 ? linear(x, y, term) : matmul(x, y) * alpha + term;
}

}  // namespace

Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  return call(Matmul{{"matmul"}, transpose_x, transpose_y}, x, y);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (!bias.defined()) return call(Linear::kProduct, x, weight);
  if (weight.rank() != 2) return call(Linear::kProduct, x, weight) + bias;
  return call(Linear{}, x, weight, bias);
}

Tensor bmm(const Tensor& x, const Tensor& y) {
  const Check check{"bmm"};
  check_batches(check, x, y);
  return call(Matmul{check}, x, y);
}

Tensor mv(const Tensor& x, const Tensor& vector) {
  const Check check{"mv"};
  check_ranks(check, x, 2, vector, 1);
  return call(Matmul{check}, x, vector);
}

Tensor dot(const Tensor& x, const Tensor& y) {
  const Check check{"dot"};
  check.value((x.rank() == 1 || x.rank() == 2) && agree(x.shape(), y.shape()),
              "needs vectors or matrices of one shape, got ", x.shape(), " and ", y.shape());
  if (x.rank() == 1) return call(Matmul{check}, x, y);
  return squeeze(call(Matmul{check}, unsqueeze(x, {1}), unsqueeze(y, {2})), {1, 2});
}

Tensor outer(const Tensor& x, const Tensor& y) { return unsqueeze(flatten(x), {1}) * flatten(y); }

Tensor addmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta, double alpha) {
  const Check check{"addmm"};
  check_ranks(check, x, 2, y, 2);
  return add_product(check, input, x, y, beta, alpha);
}

Tensor baddbmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta, double alpha) {
  const Check check{"baddbmm"};
  check_batches(check, x, y);
  return add_product(check, input.rank() == 2 ? unsqueeze(input, {1}) : input, x, y, beta, alpha);
}

}  // namespace umiak
