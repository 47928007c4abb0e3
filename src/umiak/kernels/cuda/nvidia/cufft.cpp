#include <cufftXt.h>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/plans.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda {

template <>
void require(cufftResult status) {
  if (status == CUFFT_SUCCESS) return;
  throw_from("cuFFT", "failed with status " + std::to_string(static_cast<int>(status)));
}

namespace library {
namespace {

struct Handle {
  Handle() { succeed(cufftCreate, &id); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cufftDestroy(id); }

  cufftHandle id = 0;
};

struct Plan {
  static constexpr size_t kMostKept = 128;

  Plan(const Array& lines, const Array& out) {
    long long length = std::max(lines.shape(1), out.shape(1));
    const DType complex = is_complex(lines.dtype()) ? lines.dtype() : out.dtype();
    succeed(cufftSetAutoAllocation, handle.id, 0);
    succeed(cufftSetStream, handle.id, current_stream());
    succeed(cufftXtMakePlanMany, handle.id, 1, &length, nullptr, 1, lines.shape(1),
            data_type(lines.dtype()), nullptr, 1, out.shape(1), data_type(out.dtype()),
            lines.shape(0), &room, data_type(complex));
  }

  Handle handle;
  size_t room = 0;
};

}  // namespace

void transform(const Array& lines, bool inverse, const Array& out) {
  const Turn<Plans<Plan>> plans;
  const Plan& plan =
      plans->find({lines.shape(0), lines.shape(1), out.shape(1),
                   static_cast<int64_t>(lines.dtype()), static_cast<int64_t>(out.dtype())},
                  lines, out);
  const Array workspace = room_for<std::byte>(static_cast<int64_t>(plan.room) + 1);
  succeed(cufftSetWorkArea, plan.handle.id, pointer(workspace));
  succeed(cufftXtExec, plan.handle.id, pointer(lines), pointer(out),
          inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
}

}  // namespace library
}  // namespace umiak::cuda
