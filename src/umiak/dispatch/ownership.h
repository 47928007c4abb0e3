#pragma once

#include <unordered_map>
#include <vector>

#include "umiak/dispatch/grad_node.h"

namespace umiak {

/// What some tensors keep alive of the backward graph, for a collector of cycles.
class Ownership {
 public:
  /// A node, or the state that the handles to one tensor share.
  struct Part {
    const GradNode* node = nullptr;
    /// The positions of the parts that it keeps alive.
    std::vector<size_t> owned;
    /// Those that come neither from a part nor from a handle that was added.
    long outside_references = 0;
  };

  /// Accounts for this very handle and all that it leads to, and returns its part's position.
  size_t add(const Tensor& handle);

  const std::vector<Part>& parts() const { return parts_; }

 private:
  template <class T>
  std::pair<size_t, bool> refer(const std::shared_ptr<T>& reference);
  size_t add(const std::shared_ptr<Tensor::State>& state);
  size_t add(const std::shared_ptr<GradNode>& node);

  std::vector<Part> parts_;
  std::unordered_map<const void*, size_t> positions_;
};

}  // namespace umiak
