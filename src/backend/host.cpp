#include "backend/runtime.hpp"

namespace larder::detail {

std::unique_ptr<Runtime> make_runtime() { return nullptr; }

}  // namespace larder::detail
