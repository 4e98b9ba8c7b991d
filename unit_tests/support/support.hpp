#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <larder/config.hpp>
#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#define SKIP_WITHOUT_LEDGER() \
  if (LARDER_ENABLE_LEDGER == 0) GTEST_SKIP() << "this build has no ledger"

namespace larder::test {

using detail::GiB;
using detail::KiB;
using detail::MiB;

/// The text of the `Exception` that `action` throws.
template <class Exception, class Action>
std::string thrown(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

template <class... Parts>
auto mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

class ScopedSettings {
 public:
  explicit ScopedSettings(const Settings& changed) { configure(changed); }
  ~ScopedSettings() { configure(before_); }

 private:
  Settings before_ = settings();
};

class CapturedMessages {
 public:
  ~CapturedMessages() { set_message_sink(before_); }

  std::vector<std::string> lines;

 private:
  MessageSink before_ =
      set_message_sink([this](std::string_view line) { lines.emplace_back(line); });
};

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "larder-test-XXXXXX";
    path_ = ::mkdtemp(name.data());
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::filesystem::path& name, const std::string& text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// Makes the system refuse to write files past a size, as a full disk would.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) {
    (void)std::signal(SIGXFSZ, SIG_IGN);
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() { ::setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace larder::test
