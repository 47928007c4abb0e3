#include "umiak/dispatch/ownership.h"

namespace umiak {

/// Explains one reference. Returns the position of its part, and whether that is new.
template <class T>
std::pair<size_t, bool> Ownership::refer(const std::shared_ptr<T>& reference) {
  const auto [entry, is_new] = positions_.try_emplace(reference.get(), parts_.size());
  if (is_new) {
    parts_.push_back({.outside_references = reference.use_count()});
    if constexpr (std::same_as<T, GradNode>) parts_.back().node = reference.get();
  }
  --parts_[entry->second].outside_references;
  return {entry->second, is_new};
}

size_t Ownership::add(const Tensor& handle) { return add(handle.state_); }

size_t Ownership::add(const std::shared_ptr<Tensor::State>& state) {
  const auto [position, is_new] = refer(state);
  if (!is_new) return position;
  std::vector<size_t> owned;
  if (state->edge.node) owned.push_back(add(state->edge.node));
  if (state->base) owned.push_back(add(state->base));
  parts_[position].owned = std::move(owned);
  return position;
}

size_t Ownership::add(const std::shared_ptr<GradNode>& node) {
  const size_t known = parts_.size();
  const size_t position = refer(node).first;
  // The new parts are the queue of this walk.
  for (size_t next = known; next < parts_.size(); ++next) {
    for (const GradNode::Value& input : parts_[next].node->inputs()) {
      if (!input.edge.node) continue;
      const size_t source = refer(input.edge.node).first;
      parts_[next].owned.push_back(source);
    }
  }
  return position;
}

}  // namespace umiak
