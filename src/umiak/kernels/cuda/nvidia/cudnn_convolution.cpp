#include <algorithm>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/cudnn.h"
#include "umiak/kernels/cuda/nvidia/plans.h"

namespace umiak::cuda::library {
namespace {

using enum Convolution::Role;

template <class Handle>
auto owned(cudnnStatus_t (*create)(Handle**), cudnnStatus_t (*destroy)(Handle*)) {
  Handle* handle = nullptr;
  succeed(create, &handle);
  return std::shared_ptr<Handle>(handle, destroy);
}

cudnnDataType_t type_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::Float16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
  return dtype == DType::Float32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

/// cuDNN wants at least two spatial axes, so one that is alone gets `filler` before it.
std::vector<int> integers(const Dims& dims, int spatial, int filler) {
  std::vector<int> values(dims.begin(), dims.end());
  if (spatial == 1) values.insert(values.end() - 1, filler);
  return values;
}

/// The descriptors of a convolution, and the algorithm that cuDNN expects to be the fastest of
/// those that give the same bits each time.
class Plan {
 public:
  static constexpr size_t kMostKept = 1024;

  Plan(cudnnHandle_t handle, const Convolution& how, const std::array<Array, 3>& arrays,
       bool channels_last, bool tf32)
      : handle_(handle), wanted_(how.wanted) {
    if (!describe(how, arrays, channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, tf32)) return;
    for (const Array& array : arrays) most_room_ += static_cast<size_t>(array.byte_size());

    if (wanted_ == kOutput) {
      choose<cudnnConvolutionFwdAlgoPerf_t>(cudnnGetConvolutionForwardAlgorithm_v7,
                                            cudnnGetConvolutionForwardWorkspaceSize, x_.get(),
                                            w_.get(), y_.get());
    } else if (wanted_ == kInput) {
      choose<cudnnConvolutionBwdDataAlgoPerf_t>(cudnnGetConvolutionBackwardDataAlgorithm_v7,
                                                cudnnGetConvolutionBackwardDataWorkspaceSize,
                                                w_.get(), y_.get(), x_.get());
    } else {
      choose<cudnnConvolutionBwdFilterAlgoPerf_t>(cudnnGetConvolutionBackwardFilterAlgorithm_v7,
                                                  cudnnGetConvolutionBackwardFilterWorkspaceSize,
                                                  x_.get(), y_.get(), w_.get());
    }
  }

  bool run(const std::array<Array, 3>& arrays) const {
    if (algorithm_ < 0) return false;
    const DType precise = compute_dtype(arrays[kInput].dtype());
    double one = 0;
    const double zero = 0;
    Scalar(1).store(&one, precise);
    const Array workspace = room_for<std::byte>(static_cast<int64_t>(room_));
    void* room = pointer(workspace);
    void* x = pointer(arrays[kInput]);
    void* w = pointer(arrays[kWeight]);
    void* y = pointer(arrays[kOutput]);
    const cudnnStatus_t status = status_of([&] {
      if (wanted_ == kOutput) {
        return cudnnConvolutionForward(handle_, &one, x_.get(), x, w_.get(), w, window_.get(),
                                       static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), room,
                                       room_, &zero, y_.get(), y);
      }
      if (wanted_ == kInput) {
        return cudnnConvolutionBackwardData(handle_, &one, w_.get(), w, y_.get(), y, window_.get(),
                                            static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_),
                                            room, room_, &zero, x_.get(), x);
      }
      return cudnnConvolutionBackwardFilter(
          handle_, &one, x_.get(), x, y_.get(), y, window_.get(),
          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), room, room_, &zero, w_.get(),
          w);
    });
    const int kind = CUDNN_STATUS_CATEGORY(status);
    if (kind == CUDNN_STATUS_NOT_SUPPORTED || kind == CUDNN_STATUS_BAD_PARAM) return false;
    return (require(status), true);
  }

 private:
  /// Returns whether cuDNN takes the sizes.
  bool describe(const Convolution& how, const std::array<Array, 3>& arrays,
                cudnnTensorFormat_t format, bool tf32) {
    const DType dtype = arrays[kInput].dtype();
    const int spatial = how.window.size.rank();
    const int rank = std::max(spatial, 2) + 2;
    const auto sizes = [&](Convolution::Role role) {
      return integers(arrays[role].shape(), spatial, 1);
    };
    const std::array statuses{
        cudnnSetTensorNdDescriptorEx(x_.get(), format, type_of(dtype), rank, sizes(kInput).data()),
        cudnnSetTensorNdDescriptorEx(y_.get(), format, type_of(dtype), rank, sizes(kOutput).data()),
        cudnnSetFilterNdDescriptor(w_.get(), type_of(dtype), format, rank, sizes(kWeight).data()),
        cudnnSetConvolutionNdDescriptor(window_.get(), rank - 2,
                                        integers(how.window.before, spatial, 0).data(),
                                        integers(how.window.stride, spatial, 1).data(),
                                        integers(how.window.dilation, spatial, 1).data(),
                                        CUDNN_CROSS_CORRELATION, type_of(compute_dtype(dtype))),
        cudnnSetConvolutionGroupCount(window_.get(), static_cast<int>(how.groups)),
        cudnnSetConvolutionMathType(window_.get(), is_half(dtype) ? CUDNN_TENSOR_OP_MATH
                                                   : tf32         ? CUDNN_DEFAULT_MATH
                                                                  : CUDNN_FMA_MATH)};
    return std::ranges::count(statuses, CUDNN_STATUS_SUCCESS) == std::ssize(statuses);
  }

  template <class Offer, class Rank, class Measure>
  void choose(Rank rank, Measure measure, auto* first, auto* second, auto* result) {
    std::array<Offer, 16> offers{};
    int count = 0;
    if (rank(handle_, first, second, window_.get(), result, offers.size(), &count, offers.data()) !=
        CUDNN_STATUS_SUCCESS) {
      return;
    }
    for (const Offer& offer : std::span(offers.data(), static_cast<size_t>(count))) {
      // In each list, those after the first two go through transforms, which would spread a NaN
      // beyond its windows, or write all patches out.
      if (offer.status != CUDNN_STATUS_SUCCESS || offer.determinism != CUDNN_DETERMINISTIC ||
          offer.algo > 1) {
        continue;
      }
      const cudnnStatus_t status =
          measure(handle_, first, second, window_.get(), result, offer.algo, &room_);
      if (status != CUDNN_STATUS_SUCCESS || room_ > most_room_) continue;
      algorithm_ = offer.algo;
      return;
    }
  }

  cudnnHandle_t handle_;
  Convolution::Role wanted_;
  std::shared_ptr<cudnnTensorStruct> x_ =
      owned(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnTensorStruct> y_ =
      owned(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnFilterStruct> w_ =
      owned(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  std::shared_ptr<cudnnConvolutionStruct> window_ =
      owned(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  int algorithm_ = -1;
  size_t room_ = 0;
  /// An algorithm may ask for this much beyond the size of its three arrays.
  size_t most_room_ = size_t{128} << 20;
};

struct Planner : Cudnn {
  Plans<Plan> plans;
};

}  // namespace

bool convolve(const Convolution& how, const std::array<Array, 3>& arrays, bool channels_last) {
  const bool tf32 = settings().tf32_convolutions;
  std::vector<int64_t> problem{how.wanted, how.groups, static_cast<int64_t>(arrays[kInput].dtype()),
                               channels_last, tf32};
  for (const Dims& dims : {arrays[kInput].shape(), arrays[kWeight].shape(), how.window.stride,
                           how.window.dilation, how.window.before}) {
    problem.insert(problem.end(), dims.begin(), dims.end());
  }
  const int64_t largest = std::ranges::max(arrays, {}, &Array::size).size();
  if (std::max(largest, std::ranges::max(problem)) > INT32_MAX) return false;
  const Turn<Planner> planner;
  return planner->plans.find(problem, planner->handle, how, arrays, channels_last, tf32)
      .run(arrays);
}

}  // namespace umiak::cuda::library
