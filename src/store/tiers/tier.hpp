#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <larder/ledger/report.hpp>

#include "store/packing/rounding.hpp"

namespace larder::detail {

/// The room that one version of a blob takes in a tier, until it is destroyed.
class Version {
 public:
  explicit Version(std::size_t size) : size_(size) {}
  virtual ~Version() = default;

  std::size_t size() const { return size_; }
  /// What it takes of its tier.
  virtual std::size_t footprint() const { return size_; }
  virtual void read(std::size_t offset, std::span<std::byte> bytes) const = 0;
  /// Only while nobody else holds this version.
  virtual void write(std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read_ahead() const noexcept {}
  /// Whether it cannot be written: it is packed, or another process holds it too, since a fork.
  virtual bool is_sealed() const { return false; }

  /// Null unless the tier is memory.
  virtual std::byte* memory() const { return nullptr; }
  /// Whether a device can reach `memory()`.
  virtual bool pinned() const { return false; }
  /// Whether its tier is shrinking, and wants this room back.
  virtual bool is_leaving() const { return false; }

 private:
  std::size_t size_;
};

/// Makes host memory reachable from a device, at the same address.
struct Pinner {
  bool (*pin)(void* address, std::size_t bytes) = nullptr;
  void (*unpin)(void* address) = nullptr;
};

/// A volatile level of a store. `Tiers` keeps the names and the count of bytes. Thread-safe.
class Tier {
 public:
  virtual ~Tier() = default;
  virtual std::string name() const = 0;
  virtual std::size_t capacity() const = 0;
  /// Whether its blobs can be read where they are.
  virtual bool is_memory() const { return false; }
  virtual bool packs() const { return false; }
  bool takes_memory() const { return is_memory() || packs(); }

  /// Null when there is no room, and from a tier that packs.
  virtual std::shared_ptr<Version> allocate(std::size_t bytes) = 0;

  struct PackOrder {
    std::size_t element = 0;  ///< Its bytes, or zero if they are not known.
    Rounding rounding{};
    std::size_t room = 0;
    bool insists = false;  ///< No other tier will take it.
  };
  /// Null when there is no room or, unless the order insists, little to gain.
  virtual std::shared_ptr<Version> pack(std::span<const std::byte> /*bytes*/,
                                        const PackOrder& /*order*/) {
    return nullptr;
  }
  virtual PackingStats packing() const { return {}; }

  /// Pins the memory in use and a step beyond. It calls a GPU runtime, and holds no lock
  /// meanwhile that `allocate` takes.
  virtual void pin(const Pinner& /*pinner*/) {}

  /// For memory. An elastic tier has no size of its own, and takes what the process can spare.
  virtual bool is_elastic() const { return false; }
  /// Its store has somewhere else to keep its blobs.
  virtual void allow_yielding() {}
  /// Marks about that many bytes as leaving, calls `move_out`, and gives back what is then empty.
  /// Returns those bytes. It may call a GPU runtime.
  virtual std::size_t shrink(std::size_t /*bytes*/, const std::function<void()>& /*move_out*/) {
    return 0;
  }
};

/// Without a capacity, these two are elastic. `label` must live for ever.
std::shared_ptr<Tier> make_ram_tier(std::optional<std::size_t> capacity,
                                    std::string_view label = "larder/store/ram");
/// Throws `UsageError` if this build lacks its library.
std::shared_ptr<Tier> make_packed_tier(std::optional<std::size_t> capacity);
std::shared_ptr<Tier> make_spill_tier(const std::filesystem::path& folder, std::size_t capacity);

}  // namespace larder::detail
