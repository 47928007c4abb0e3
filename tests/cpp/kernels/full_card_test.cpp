#include "umiak/kernels/cuda/full_card.h"

#include <gtest/gtest.h>

namespace umiak::cuda {
namespace {

/// What takes up the card.
enum class Filling : uint8_t { Nothing, Cache, Tensors };
Filling filling = Filling::Nothing;

ErrorKind kind_of_failure() {
  try {
    throw_from("cuDNN", "internal error");
  } catch (const Error& error) {
    return error.kind();
  }
}

TEST(FullCard, ACallIsMadeAgainOnceThePoolHasGivenItsCacheBack) {
  filling = Filling::Cache;
  EXPECT_EQ(status_of([] { return is_card_full() ? 4 : 0; }), 0);
}

TEST(FullCard, AFailureThatRemainsIsOneOfMemory) {
  filling = Filling::Tensors;
  EXPECT_EQ(status_of([] { return is_card_full() ? 4 : 0; }), 4);
  EXPECT_EQ(kind_of_failure(), ErrorKind::Memory);
}

TEST(FullCard, WithRoomAFailureIsFinalAndTheLibrarysOwn) {
  filling = Filling::Nothing;
  int calls = 0;
  EXPECT_EQ(status_of([&] { return ++calls; }), 1);
  EXPECT_EQ(kind_of_failure(), ErrorKind::Runtime);
}

}  // namespace

bool is_card_full() { return filling != Filling::Nothing; }

void driver::release_cache() {
  if (filling == Filling::Cache) filling = Filling::Nothing;
}

}  // namespace umiak::cuda
