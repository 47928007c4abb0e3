// cuBLAS is column-major, so it is asked for the transposes: b' a'.

#include "umiak/kernels/cuda/nvidia/cublas.h"

#include <cublasLt.h>

#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {

template <>
void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw_from("cuBLAS", cublasGetStatusString(status));
}

Cublas::Cublas() {
  succeed(cublasCreate, &handle);
  succeed(cublasSetStream, handle, current_stream());
  succeed(cublasSetWorkspace, handle, pointer(workspace), kWorkspace);
  succeed(cublasSetMathMode, handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

namespace library {
namespace {

cublasOperation_t operation(const Matrices& x) { return x.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

cublasComputeType_t arithmetic_for(DType dtype, bool tf32) {
  if (real_dtype(dtype) == DType::Float64) return CUBLAS_COMPUTE_64F;
  return dtype == DType::Float32 && tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// A number in the type that products of `dtype` are added up in.
struct alignas(16) Factor {
  Factor(int value, DType dtype) { Scalar(value).store(this, compute_dtype(dtype)); }

  std::array<std::byte, 16> bytes{};
};

struct Sizes {
  explicit Sizes(const Products& of)
      : rows(of.out.shape(1)),
        columns(of.out.shape(2)),
        depth(of.a.array.shape(2)),
        fit_int(std::max({rows, columns, depth, of.a.leading, of.b.leading}) <= INT32_MAX) {}

  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool fit_int;
};

/// The kernel that cuBLASLt expects to be the fastest at a product with a bias.
class BiasPlan {
 public:
  static constexpr size_t kMostKept = 1024;

  BiasPlan(cublasLtHandle_t handle, const Products& product, bool tf32) : handle_(handle) {
    const DType dtype = product.out.dtype();
    const Sizes sizes(product);
    succeed(cublasLtMatmulDescInit, &how_, arithmetic_for(dtype, tf32), CUDA_R_32F);
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation(product.b));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation(product.a));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    const auto lay_out = [&](auto& layout, const Matrices& x, int64_t rows, int64_t columns) {
      succeed(cublasLtMatrixLayoutInit, &layout, data_type(dtype), x.transposed ? rows : columns,
              x.transposed ? columns : rows, x.leading);
    };
    lay_out(a_, product.a, sizes.rows, sizes.depth);
    lay_out(b_, product.b, sizes.depth, sizes.columns);
    lay_out(out_, {product.out, false, sizes.columns}, sizes.rows, sizes.columns);

    cublasLtMatmulPreferenceOpaque_t wishes;
    succeed(cublasLtMatmulPreferenceInit, &wishes);
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      succeed(cublasLtMatmulPreferenceSetAttribute, &wishes, name, &value, sizeof(value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{Cublas::kWorkspace});
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto name :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      wish(name, uint32_t{16});
    }
    // A refusal leaves no offer.
    cublasLtMatmulAlgoGetHeuristic(handle, &how_, &b_, &a_, &out_, &out_, &wishes, 1, &offer_,
                                   &offers_);
  }

  bool run(const Products& product, const Array& bias, const Array& workspace) {
    if (offers_ == 0) return false;
    const float one = 1;
    const float zero = 0;
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointer(bias));
    return cublasLtMatmul(handle_, &how_, &one, pointer(product.b.array), &b_,
                          pointer(product.a.array), &a_, &zero, pointer(product.out), &out_,
                          pointer(product.out), &out_, &offer_.algo, pointer(workspace),
                          Cublas::kWorkspace, current_stream()) == CUBLAS_STATUS_SUCCESS;
  }

 private:
  template <class Value>
  void set(cublasLtMatmulDescAttributes_t name, Value value) {
    require(cublasLtMatmulDescSetAttribute(&how_, name, &value, sizeof(value)));
  }

  cublasLtHandle_t handle_;
  cublasLtMatmulDescOpaque_t how_{};
  cublasLtMatrixLayoutOpaque_t a_{};
  cublasLtMatrixLayoutOpaque_t b_{};
  cublasLtMatrixLayoutOpaque_t out_{};
  cublasLtMatmulHeuristicResult_t offer_{};
  int offers_ = 0;
};

bool are_aligned(const Products& of) {
  return is_aligned(of.a.array) && is_aligned(of.b.array) && is_aligned(of.out);
}

}  // namespace

void multiply(const Products& products, bool accumulate, bool tf32) {
  const auto& [a, b, out] = products;
  const auto [rows, columns, depth, fit_int] = Sizes(products);
  const Factor alpha(1, out.dtype());
  const Factor beta(accumulate ? 1 : 0, out.dtype());
  const cudaDataType type = data_type(out.dtype());
  const cublasComputeType_t arithmetic = arithmetic_for(out.dtype(), tf32);
  const Turn<Cublas> cublas;
  if (out.shape(0) == 1) {
    succeed(cublasGemmEx_64, cublas->handle, operation(b), operation(a), columns, rows, depth,
            &alpha, pointer(b.array), type, b.leading, pointer(a.array), type, a.leading, &beta,
            pointer(out), type, columns, arithmetic, CUBLAS_GEMM_DEFAULT);
    return;
  }
  succeed(cublasGemmStridedBatchedEx_64, cublas->handle, operation(b), operation(a), columns, rows,
          depth, &alpha, pointer(b.array), type, b.leading, b.array.stride(0), pointer(a.array),
          type, a.leading, a.array.stride(0), &beta, pointer(out), type, columns, rows * columns,
          out.shape(0), arithmetic, CUBLAS_GEMM_DEFAULT);
}

bool multiply_with_bias(const Products& product, const Array& bias, bool tf32) {
  const auto& [a, b, out] = product;
  const auto [rows, columns, depth, fit_int] = Sizes(product);
  // cuBLAS itself has better kernels for a vector.
  if (compute_dtype(out.dtype()) != DType::Float32 || !fit_int || !are_aligned(product) ||
      std::min({rows, columns, depth}) == 1) {
    return false;
  }
  const Turn<Cublas> cublas;
  const Turn<Plans<BiasPlan>> plans;
  return plans
      ->find({rows, columns, depth, a.transposed, a.leading, b.transposed, b.leading,
              static_cast<int64_t>(out.dtype()), tf32},
             reinterpret_cast<cublasLtHandle_t>(cublas->handle), product, tf32)
      .run(product, bias, cublas->workspace);
}

bool multiply_each(std::span<const Products> products, bool tf32) {
  const DType dtype = products[0].out.dtype();
  if (compute_dtype(dtype) != DType::Float32) return false;
  const size_t count = products.size();
  // Each list has the values for b, then those for a, then those for the results.
  std::vector<void*> addresses(3 * count);
  std::vector<cublasOperation_t> operations(2 * count);
  std::vector<int> leading(3 * count);
  std::vector<int> sizes(3 * count);
  for (size_t i = 0; i < count; ++i) {
    const auto& [a, b, out] = products[i];
    const auto [rows, columns, depth, fit_int] = Sizes(products[i]);
    if (!fit_int || !are_aligned(products[i]) || out.dtype() != dtype) return false;
    const auto put = [&](auto& list, auto... values) {
      size_t at = i;
      ((list[std::exchange(at, at + count)] = static_cast<std::decay_t<decltype(list[0])>>(values)),
       ...);
    };
    put(addresses, pointer(b.array), pointer(a.array), pointer(out));
    put(operations, operation(b), operation(a));
    put(leading, b.leading, a.leading, columns);
    put(sizes, columns, rows, depth);
  }
  const Array table = upload(addresses);
  void** const matrices = pointer<void*>(table);
  const std::vector<float> ones(count, 1);
  const std::vector<float> zeros(count, 0);
  const std::vector<int> singles(count, 1);
  const cudaDataType type = data_type(dtype);
  const Turn<Cublas> cublas;
  return cublasGemmGroupedBatchedEx(cublas->handle, operations.data(), &operations[count],
                                    sizes.data(), &sizes[count], &sizes[2 * count], ones.data(),
                                    matrices, type, leading.data(), matrices + count, type,
                                    &leading[count], zeros.data(), matrices + 2 * count, type,
                                    &leading[2 * count], static_cast<int>(count), singles.data(),
                                    arithmetic_for(dtype, tf32)) == CUBLAS_STATUS_SUCCESS;
}

}  // namespace library
}  // namespace umiak::cuda
