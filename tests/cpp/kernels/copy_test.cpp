#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>

#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

/// An array whose elements count from 1 to 100, over and over.
Array counting(const Spec& spec) {
  Array array(spec, {});
  for (int64_t i = 0; i < array.size(); ++i) {
    Scalar(i % 100 + 1).store(array.data() + i * array.item_size(), spec.dtype);
  }
  return array;
}

/// The element at a row-major position.
std::byte* element(const Array& array, int64_t position) {
  int64_t offset = 0;
  for (int axis = array.rank() - 1; axis >= 0; position /= array.shape(axis--)) {
    offset += position % array.shape(axis) * array.stride(axis);
  }
  return array.data() + offset * array.item_size();
}

void copy_one_by_one(const Array& x, const Array& out) {
  for (int64_t i = 0; i < out.size(); ++i) {
    Scalar::load(element(x, i), x.dtype()).store(element(out, i), out.dtype());
  }
}

/// A way to lay a shape inside a larger array.
struct Layout {
  Dims order;
  Dims steps;

  Array whole(const Spec& spec) const {
    Shape sizes = spec.shape;
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      sizes[static_cast<int>(order[axis])] = spec.shape[axis] * std::abs(steps[axis]);
    }
    return counting({sizes, spec.dtype});
  }

  Array window(const Array& whole) const {
    Array view = whole.permute(order);
    for (int axis = 0; axis < view.rank(); ++axis) {
      const int64_t size = view.shape(axis);
      view = view.slice(axis, steps[axis] < 0 ? size - 1 : 0, size / std::abs(steps[axis]),
                        steps[axis]);
    }
    return view;
  }
};

/// Also holds the memory between out's elements to be unchanged.
void expect_copies(const Array& x, const Layout& layout, DType dtype) {
  const Array actual = layout.whole({x.shape(), dtype});
  const Array expected = layout.whole({x.shape(), dtype});
  copies().copy(x, layout.window(actual));
  copy_one_by_one(x, layout.window(expected));
  EXPECT_EQ(std::memcmp(actual.data(), expected.data(), actual.byte_size()), 0)
      << x.dtype() << x.shape() << " with strides " << x.strides() << " to " << dtype
      << " with strides " << layout.window(actual).strides();
}

TEST(Copy, ConvertsBetweenAllDtypes) {
  const Layout plain{{0}, {1}};
  for (int from = 0; from < kDTypeCount; ++from) {
    for (int to = 0; to < kDTypeCount; ++to) {
      const Array x = counting({{77}, static_cast<DType>(from)});
      expect_copies(x, plain, static_cast<DType>(to));
      expect_copies(x, {{0}, {-2}}, static_cast<DType>(to));
    }
  }
}

TEST(Copy, FollowsAnyStrides) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  const auto pick = [&]<class T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto any_layout = [&] {
    Layout layout{{0, 1, 2}, {}};
    if (pick({true, false})) std::ranges::shuffle(layout.order, random);
    layout.steps = {pick({1, -1}), pick({1, 1, -1, 2}), pick({1, 1, 1, -1, 2, -2, 3, -4})};
    return layout;
  };
  for (int trial = 0; trial < 400; ++trial) {
    const DType dtype = pick({DType::UInt8, DType::Int16, DType::Float32, DType::Float32,
                              DType::Int64, DType::Complex128});
    const Shape shape{pick({1, 2}), pick({1, 3, 37}), pick({1, 5, 16, 70})};
    const Spec source{pick({shape, shape, shape, shape.replace(2, 1), Shape{1, 1, 1}}), dtype};
    const Layout layout = any_layout();
    expect_copies(layout.window(layout.whole(source)).broadcast_to(shape), any_layout(), dtype);
  }
}

TEST(Copy, SplitsALargeTransposeAmongThreads) {
  for (const DType dtype : {DType::UInt8, DType::Int16, DType::Float32, DType::Int64}) {
    expect_copies(counting({{301, 403}, dtype}), {{1, 0}, {1, 1}}, dtype);
  }
}

TEST(Fill, StreamsUpToBothUnalignedEnds) {
  const Array whole = copies().zeros({{(int64_t{16} << 20) + 77}, DType::Int16}, {});
  copies().fill(0x0102, whole.slice(0, 3, whole.size() - 5));
  const auto* first = whole.data<int16_t>();
  const auto* last = first + whole.size();
  EXPECT_EQ(std::count(first + 3, last - 2, 0x0102), whole.size() - 5);
  EXPECT_EQ(std::accumulate(first, first + 3, 0) + std::accumulate(last - 2, last, 0), 0);
}

TEST(Fill, WritesNothingToAnEmptyView) {
  const Array whole = counting({{2, 2}, DType::Int32});
  copies().fill(9, whole.slice(1, 0, 0));
  EXPECT_EQ(*whole.data<int32_t>(), 1);
}

}  // namespace
}  // namespace umiak::cpu
