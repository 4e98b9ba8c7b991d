#include <larder/spaces/mapped.hpp>

#include "core/text.hpp"

namespace larder::detail {

void misuse_of_mapped(const std::string& label, const char* problem) {
  throw UsageError(concat("the Mapped array ", quote(label), ' ', problem));
}

}  // namespace larder::detail
