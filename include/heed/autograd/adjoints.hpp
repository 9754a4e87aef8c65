// A backward pass whose gradients are variables, and which leaves those of the leaves as they are.
#pragma once

#include <map>
#include <unordered_map>

#include <heed/autograd/structural.hpp>

namespace heed::detail {

/// A view of `x`, whose elements and gradient are laid out alike.
template <class T>
Traced<T> region_of(const Traced<T>& x, const Layout& region) {
  return {{x.value.storage, region}, x.node, region};
}

/// The gradients of the nodes between a result and a target. A rule takes the gradient of the current node and passes
/// it on, by operations that are recorded in their turn.
template <class T>
class Adjoints {
 public:
  explicit Adjoints(const std::shared_ptr<Node>& target) : target_(target) { reaches_[target] = true; }

  /// Gives `y` a gradient. A rule may so hand its own on to a definition that it has run on its inputs.
  void seed(const Traced<T>& y, const Traced<T>& dy) {
    if (y.tracked() && reaches(y.node)) put(y.node, y.slot, dy);
  }

  /// The target's gradient, laid out as its node. `rule(dy)` says whether it knew the current node.
  template <class Rule>
  Traced<T> run(const Rule& rule) {
    while (!waiting_.empty()) {
      current_ = waiting_.extract(std::prev(waiting_.end())).mapped();
      Traced<T> dy = total(*current_);
      if (current_ == target_) return dy;
      if (vjp<CastVjp<T, float>>() || vjp<CastVjp<T, double>>())
        throw Error("grad: it does not pass through a cast between float and double; use backward()");
      if (!recording || !rule(dy)) pass_on_once(dy);
    }
    return total(*target_);
  }

  // For rules.

  /// The current node's backward pass, if it has this type.
  template <class Vjp>
  const Vjp* vjp() const {
    const auto* step = dynamic_cast<const Step<T, Vjp>*>(current_.get());
    return step != nullptr ? &step->pass_on : nullptr;
  }

  Traced<T> input(const Sink<T>& sink, const Saved<T>& saved) const { return {*saved, owner_of(sink), sink.slot}; }
  Traced<T> output(const Saved<T>& saved) const { return {*saved, current_, current_->layout}; }

  /// Adds `gradient()` to that of an input. It is not called for one that does not lead to the target.
  template <class Gradient>
  void add(const Sink<T>& sink, const Gradient& gradient) {
    if (const auto node = owner_of(sink); node && reaches(node)) put(node, sink.slot, gradient());
  }

 private:
  struct Terms {
    std::vector<Traced<T>> gradients;
    std::vector<Layout> slots;
  };

  std::shared_ptr<Node> owner_of(const Sink<T>& sink) const {
    for (const auto& node : current_->inputs) {
      if (node.get() == sink.node) return node;
    }
    return nullptr;
  }

  /// Whether the target is this node or among what it was computed from. Chains may be too long to recurse along.
  bool reaches(const std::shared_ptr<Node>& start) {
    for (std::vector open{start}; !open.empty();) {
      const std::shared_ptr<Node> node = open.back();
      const std::size_t before = open.size();
      bool found = false;
      if (!reaches_.contains(node) && node->depth > target_->depth) {
        for (const auto& input : node->inputs) {
          const auto known = reaches_.find(input);
          known == reaches_.end() ? open.push_back(input) : void(found = found || known->second);
        }
      }
      if (open.size() == before) reaches_.try_emplace(node, found), open.pop_back();
    }
    return reaches_.at(start);
  }

  void put(const std::shared_ptr<Node>& node, const Layout& slot, const Traced<T>& gradient) {
    Terms& terms = terms_[node.get()];
    if (terms.slots.empty()) waiting_.emplace(node->depth, node);
    terms.gradients.push_back(gradient);
    terms.slots.push_back(slot);
  }

  Traced<T> total(Node& node) {
    const Terms terms = std::exchange(terms_[&node], {});
    Node sum(node.layout);
    for (std::size_t i = 0; i < terms.slots.size(); ++i) Sink<T>{&sum, terms.slots[i]}.add(terms.gradients[i].value);
    return record_regions(Sink<T>{&sum, node.layout}.zeroed(), terms.gradients, terms.slots);
  }

  /// By the node's own backward pass, whose results cannot be differentiated.
  void pass_on_once(const Traced<T>& dy) {
    /// Keeps what the inputs held. As they count as queued, a backward pass inside this one stops at them.
    struct Held : std::vector<std::tuple<std::shared_ptr<Node>, std::shared_ptr<Storage>, bool>> {
      ~Held() {
        for (auto each = this->rbegin(); each != this->rend(); ++each)
          std::tie(std::ignore, std::get<0>(*each)->gradient, std::get<0>(*each)->queued) = *each;
      }
    } held;
    for (const auto& node : current_->inputs)
      held.emplace_back(node, std::exchange(node->gradient, nullptr), std::exchange(node->queued, true));
    {
      const NoGrad no_grad;
      current_->gradient = dy.value.storage;
      current_->backward();
    }
    const Traced<T> step{{}, current_};
    const auto refuse = [](const Array<T>&) {
      throw Error("grad: a primitive, and attention on packed sequences, can be differentiated just once");
    };
    for (const auto& node : current_->inputs) {
      const Array<T> gradient{std::exchange(node->gradient, nullptr), node->layout};
      if (gradient && reaches(node)) put(node, node->layout, record(gradient, {&dy, &step}, [&] { return refuse; }));
    }
  }

  std::shared_ptr<Node> target_, current_;
  std::unordered_map<std::shared_ptr<Node>, bool> reaches_;
  std::multimap<Index, std::shared_ptr<Node>> waiting_;  ///< by depth
  std::unordered_map<Node*, Terms> terms_;
};

}  // namespace heed::detail
