// Compressed blobs, which are kept as the blobs of a RAM tier of its own.

#include <atomic>
#include <chrono>
#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "ledger/run.hpp"
#include "store/packing/packers.hpp"
#include "store/tiers/tier.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t longest_pattern = 32;
constexpr std::size_t sample_runs = 8;
constexpr std::size_t sample_run_bytes = 2 * KiB;
constexpr std::size_t largest_remembered = 16 * MiB;

// The exponents of noise compress too, but save less than a fifth.
std::size_t worth_packing_to(std::size_t bytes) { return bytes - bytes / 5; }

struct Work {
  std::atomic<std::size_t> bytes_in{0};
  std::atomic<std::size_t> bytes_out{0};
  std::atomic<std::size_t> passed_on{0};
  std::atomic<double> pack_seconds{0};
  std::atomic<double> unpack_seconds{0};

  PackingStats stats() const {
    return {bytes_in, bytes_out, passed_on, pack_seconds, unpack_seconds};
  }
};

Work work_of_all;
std::atomic<std::uint64_t> versions_made{0};

class PackedTier final : public Tier, public std::enable_shared_from_this<PackedTier> {
 public:
  explicit PackedTier(std::shared_ptr<Tier> memory) : memory_(std::move(memory)) {}

  std::string name() const override { return "packed"; }
  std::size_t capacity() const override { return memory_->capacity(); }
  bool packs() const override { return true; }
  bool is_elastic() const override { return memory_->is_elastic(); }
  void allow_yielding() override { memory_->allow_yielding(); }
  std::size_t shrink(std::size_t bytes, const std::function<void()>& move_out) override {
    return memory_->shrink(bytes, move_out);
  }
  PackingStats packing() const override { return work_.stats(); }

  std::shared_ptr<Version> allocate(std::size_t /*bytes*/) override { return nullptr; }

  std::shared_ptr<Version> pack(ByteView bytes, const PackOrder& order) override {
    const Stopwatch stopwatch(*this, &Work::pack_seconds);
    std::shared_ptr<Version> version = make_version(bytes, order);
    if (version) {
      add(&Work::bytes_in, bytes.size());
      add(&Work::bytes_out, version->footprint());
    } else {
      add(&Work::passed_on, std::size_t{1});
    }
    return version;
  }

 private:
  enum class Form : std::uint8_t { plain, exact, rounded };

  class Stopwatch {
   public:
    Stopwatch(PackedTier& tier, std::atomic<double> Work::* total) : tier_(tier), total_(total) {}
    Stopwatch(const Stopwatch&) = delete;
    Stopwatch& operator=(const Stopwatch&) = delete;
    ~Stopwatch() {
      tier_.add(total_,
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
    }

   private:
    PackedTier& tier_;
    std::atomic<double> Work::* total_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  class SealedVersion : public Version {
   public:
    using Version::Version;
    bool is_sealed() const final { return true; }
    void write(std::size_t /*offset*/, ByteView /*bytes*/) final {
      throw StoreError("a packed blob cannot be changed in place");
    }
  };

  class RepeatedVersion final : public SealedVersion {
   public:
    RepeatedVersion(ByteView pattern, std::size_t size)
        : SealedVersion(size), period_(pattern.size()) {
      std::ranges::copy(pattern, pattern_.begin());
    }

    std::size_t footprint() const override { return period_; }
    void read(std::size_t offset, std::span<std::byte> out) const override {
      std::size_t done = std::min(period_, out.size());
      for (std::size_t i = 0; i < done; ++i) out[i] = pattern_[(offset + i) % period_];
      for (; done < out.size(); done *= 2)
        std::memcpy(&out[done], out.data(), std::min(done, out.size() - done));
    }

   private:
    std::array<std::byte, longest_pattern> pattern_{};
    std::size_t period_;
  };

  class PackedVersion final : public SealedVersion {
   public:
    PackedVersion(std::shared_ptr<PackedTier> tier, std::shared_ptr<Version> stored,
                  std::size_t size, Form form, const Rounding& rounding)
        : SealedVersion(size),
          tier_(std::move(tier)),
          stored_(std::move(stored)),
          form_(form),
          rounding_(rounding) {}

    std::size_t footprint() const override { return stored_->size(); }
    bool is_leaving() const override { return stored_->is_leaving(); }

    // One who reads a part, such as a row, often reads the next one too.
    void read(std::size_t offset, std::span<std::byte> out) const override {
      if (form_ == Form::plain) return stored_->read(offset, out);
      if (out.size() == size()) return unpack(out);
      struct Unpacked {
        std::uint64_t number = 0;
        Bytes bytes;
      };
      thread_local Unpacked remembered;
      Unpacked large;
      Unpacked& whole = size() <= largest_remembered ? remembered : large;
      if (whole.number != number_) {
        whole.number = 0;
        whole.bytes.resize(size());
        unpack(whole.bytes);
        whole.number = number_;
      }
      std::ranges::copy(std::span(whole.bytes).subspan(offset, out.size()), out.begin());
    }

   private:
    void unpack(std::span<std::byte> out) const {
      const Stopwatch stopwatch(*tier_, &Work::unpack_seconds);
      const ByteView packed(stored_->memory(), stored_->size());
      form_ == Form::exact ? unpack_exactly(packed, out) : unpack_rounded(packed, rounding_, out);
    }

    std::shared_ptr<PackedTier> tier_;
    std::shared_ptr<Version> stored_;
    Form form_;
    Rounding rounding_;
    std::uint64_t number_ = ++versions_made;
  };

  template <class Number>
  void add(std::atomic<Number> Work::* figure, Number amount) {
    work_.*figure += amount;
    work_of_all.*figure += amount;
  }

  static bool repeats(ByteView bytes, std::size_t period) {
    return period <= std::min(bytes.size(), longest_pattern) &&
           std::memcmp(bytes.data(), bytes.data() + period, bytes.size() - period) == 0;
  }

  static bool has_promising_sample(ByteView bytes, std::size_t element) {
    const std::size_t run = sample_run_bytes / element * element;
    if (bytes.size() < 4 * sample_runs * sample_run_bytes || run == 0) return true;
    Bytes sample;
    const std::size_t step = (bytes.size() - run) / element / (sample_runs - 1) * element;
    for (std::size_t i = 0; i < sample_runs; ++i) append(sample, bytes.subspan(i * step, run));
    return pack_exactly(sample, element, worth_packing_to(sample.size())).has_value();
  }

  std::shared_ptr<Version> make_version(ByteView bytes, const PackOrder& order) {
    // Most plain blobs are arrays of numbers, and this suits those of any common size.
    const std::size_t element = order.element != 0 ? order.element : bytes.size() % 8 == 0 ? 8 : 1;
    if (element <= order.room && repeats(bytes, element))
      return std::make_shared<RepeatedVersion>(bytes.first(element), bytes.size());
    // A full tier does not pack page after page to learn that.
    if (!order.insists &&
        static_cast<double>(order.room) < last_share_ * static_cast<double>(bytes.size()) / 2)
      return nullptr;
    const std::size_t most = order.insists ? bytes.size() : worth_packing_to(bytes.size());
    Form form = Form::rounded;
    std::optional<Bytes> packed;
    if (order.rounding.tolerance > 0)
      packed = pack_rounded(bytes, order.rounding, worth_packing_to(bytes.size()));
    if (!packed && (order.insists || has_promising_sample(bytes, element))) {
      form = Form::exact;
      packed = pack_exactly(bytes, element, most);
    }
    if (!packed && !order.insists) return nullptr;
    const ByteView kept = packed ? ByteView(*packed) : bytes;
    last_share_ = static_cast<double>(kept.size()) /
                  static_cast<double>(std::max<std::size_t>(bytes.size(), 1));
    const std::shared_ptr<Version> stored =
        kept.size() <= order.room ? memory_->allocate(kept.size()) : nullptr;
    if (!stored) return nullptr;
    stored->write(0, kept);
    return std::make_shared<PackedVersion>(shared_from_this(), stored, bytes.size(),
                                           packed ? form : Form::plain, order.rounding);
  }

  std::shared_ptr<Tier> memory_;
  Work work_;
  std::atomic<double> last_share_{0};  ///< Of its bytes, that the last blob took.
};

}  // namespace

std::shared_ptr<Tier> make_packed_tier(std::optional<std::size_t> capacity) {
  require_packing();
  static std::atomic<bool> is_reported{false};
  if (!is_reported.exchange(true))
    add_report_section([](Report& report) { report.packing = work_of_all.stats(); });
  return std::make_shared<PackedTier>(make_ram_tier(capacity, "larder/store/packed"));
}

}  // namespace larder::detail
