#include "probe/checks/other_data.h"

#include <gmock/gmock.h>

namespace bwprobe::replay {
namespace {

using enum NumberType;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Ge;
using ::testing::Gt;
using ::testing::Le;
using ::testing::Lt;
using ::testing::Ne;

constexpr std::uint64_t kCount = 1000;

// What becomes of so many values that were all `saved`.
std::vector<double> values_after(Survey survey, NumberType type, Data data, double saved = 1,
                                 Variety variety = Variety::kAll) {
  survey.read = kCount;
  const Variation variation = variation_of(survey, type, data, variety);
  std::vector<double> values;
  for (std::uint64_t i = 0; i < kCount; ++i)
    values.push_back(
        value_of(type, varied(variation, type, bits_of(type, saved), i * bytes_of(type), 1)));
  return values;
}

const Survey kOnes{.lowest = 1, .highest = 1};
const Survey kMixed{.is_uniform = false, .lowest = 0, .highest = 100, .magnitude = 64};

TEST(OtherData, TellsPlacesApartWhereTheSavedIsUniform) {
  for (const NumberType type : {kF16, kBf16, kF32, kF64, kI32, kU8, kBits, kInteger})
    EXPECT_THAT(values_after(kOnes, type, Data::kSimilar), Contains(Ne(1))) << name_of(type);
}

TEST(OtherData, HasBothSignsAndZerosAndValuesFarFromTheSaved) {
  EXPECT_THAT(values_after(kMixed, kF32, Data::kSimilar), Each(AllOf(Ge(0), Le(100))));
  EXPECT_THAT(values_after(kMixed, kF32, Data::kSigned),
              AllOf(Contains(Lt(0)), Contains(0), Contains(Gt(0))));
  EXPECT_THAT(values_after(kMixed, kF32, Data::kWide), Contains(Gt(1000)));
}

TEST(OtherData, KeepsIndicesAndBounds) {
  Survey survey = kMixed;
  survey.traits = kSteers;
  EXPECT_THAT(values_after(survey, kI32, Data::kWide, 5), Each(5));
  EXPECT_THAT(values_after(survey, kF32, Data::kSigned), Each(Ge(0)));
  survey.traits = kIsCompared;
  EXPECT_THAT(values_after(survey, kI32, Data::kWide), Each(AllOf(Ge(0), Le(100))));
  EXPECT_THAT(values_after(kOnes, kI32, Data::kSimilar, 1, Variety::kPlainFloats), Each(1));
}

TEST(AType, IsNeverAFloatForWhatWasMadeAsAnInteger) {
  using enum SavedBuffer::TypedBy;
  EXPECT_EQ(type_of(kAsF32, kI32, kSignature), kI32);
  EXPECT_EQ(type_of(kMadeAsInteger, kF32, kSignature), kInteger);
  EXPECT_EQ(type_of(kAsF32 | kMadeAsInteger, kBits, kNothing), kBits);
  EXPECT_EQ(type_of(0, kF32, kHint), kF32);
  EXPECT_EQ(type_of(kAsF16, kF32, kHint), kF16);
  EXPECT_EQ(type_of(kAsF16, kF32, kUser), kF32);
}

}  // namespace
}  // namespace bwprobe::replay
