#pragma once

#include "analyzers/rules/between_kernels.h"
#include "analyzers/rules/frameworks.h"

// What the rules about a step's operators share.

namespace bwprobe::rules {

// Null unless its operators were seen and this GPU's rates for products are known.
const Step* step_with_operators(const Program& program);

bool has_backward(const Step& step);

bool is_product(const OpCall& call);
bool is_convolution(const OpCall& call);

// Autograd's number for it, or -1.
std::int64_t sequence_of(const Step& step, const OpCall& call);

// These calls of forward's, and then backward's for them.
std::vector<const OpCall*> with_their_backward(const Step& step, std::vector<const OpCall*> calls);

// Whether it is one of those that go over an optimizer's lists of parameters.
bool updates_parameters(const TensorOp& op);

// By the class of a step's module.
bool is_optimizer(std::string_view module);

// For the calls of a loop's round: the first one's line in the innermost function that all come
// from.
std::optional<Location> line_in_loop(const Process& process, std::span<const Call* const> round);

// A sentence for a fix that leads to attention in half precision, if the step needs one.
std::string caution_for_attention(const Step& step);

// Has a fix leave `after` of the call's time, which may be more than all of it.
void shorten_to(const Step& step, const OpCall& call, double after, Avoidable& avoidable);

// The finding speaks for the kernels that do these calls' arithmetic.
void explain_arithmetic(const Step& step, const Avoidable& avoidable, Lead& lead);

}  // namespace bwprobe::rules
