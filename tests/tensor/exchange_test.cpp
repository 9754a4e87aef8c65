// Tensors beside other libraries: strided memory, .npy files, DLPack and <cblas.h>.
#include <heed/npy.hpp>

#include "scratch.hpp"
#include "tensor/common.hpp"

// After heed's headers; tools/tensor_cost/timings.cpp has it before them.
#if __has_include(<cblas.h>)
#include <cblas.h>
#endif
#if __has_include(<dlpack/dlpack.h>)
#include <heed/dlpack.hpp>
#endif

namespace heed::test {
namespace {

TEST_CASE("a strided borrow shares a block of a column-major matrix") {
  Floats buffer{0, 1, 2, 3, 4, 5, 6, 7, 8};
  auto block = Tensor<float, Query, Key>::borrow(&buffer[4], {1, 3}, Query{2}, Key{2});
  CHECK(block.to_vector() == Floats{4, 7, 5, 8});
  CHECK(block.data() == &buffer[4]);
  CHECK(block.strides() == std::array<Index, 2>{1, 3});
  CHECK(cblas_sasum(2, block.data(), static_cast<int>(block.strides()[1])) == 11);
  block.fill(0);
  CHECK(buffer == Floats{0, 1, 2, 3, 0, 0, 6, 0, 0});
  CHECK(Tensor<float, Merged<Query, Key>>::borrow(buffer.data(), {2}, {Query{2}, Key{2}}).to_vector() ==
        Floats{0, 2, 0, 6});
  CHECK(fault([&] { Tensor<float, Seq>::borrow(&buffer[1], {-1}, Seq{2}); }) ==
        "borrow: axis 'seq' needs a stride of at least 0, not -1");
}

TEST_CASE(".npy files are read and written as NumPy does") {
  // np.save(file, np.asfortranarray(np.arange(6, dtype="<i2").reshape(2, 3)))
  std::string bytes("\x93NUMPY\1\0v\0{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3), }", 68);
  bytes.resize(127, ' ');
  bytes.append("\n\0\0\3\0\1\0\4\0\2\0\5\0", 13);
  const Scratch folder;
  const auto file = folder / "x.npy";
  std::ofstream(file, std::ios::binary) << bytes;
  const auto x = load_npy<std::int16_t, Batch, Seq>(file);
  CHECK(x.to_vector() == std::vector<std::int16_t>{0, 1, 2, 3, 4, 5});
  CHECK_THAT(fault([&] { load_npy<std::int16_t, Batch, Axis<"seq", 4>>(file); }),
             ContainsSubstring("x.npy: from: axis 'seq'"));
  CHECK_THAT(fault<Error>([&] { load_npy<float, Batch, Seq>(file); }), ContainsSubstring("<i2"));
  std::filesystem::resize_file(file, 135);
  CHECK_THAT(fault<Error>([&] { load_npy<std::int16_t, Batch, Seq>(file); }), ContainsSubstring("cut short"));

  save_npy(file, rearrange<"batch seq -> seq batch">(x));
  CHECK(load_npy<std::int16_t, Batch, Seq>(file).to_vector() == std::vector<std::int16_t>{0, 3, 1, 4, 2, 5});
  CHECK_THROWS_AS(save_npy(folder / "absent/x.npy", x), Error);
}

#ifdef DLPACK_DLPACK_H_
TEST_CASE("DLPack shares the elements, and frees them once") {
  DLManagedTensor* managed = to_dlpack(rearrange<"batch seq -> seq batch">(counting(Batch{2}, Seq{3})));
  const DLTensor& described = managed->dl_tensor;
  CHECK(Indices{described.shape[0], described.shape[1], described.strides[0], described.strides[1]} ==
        Indices{3, 2, 1, 3});
  CHECK((described.dtype.code == kDLFloat && described.dtype.bits == 32));

  static int deleted = 0;
  static const auto original = managed->deleter;
  managed->deleter = [](DLManagedTensor* self) { ++deleted, original(self); };
  CHECK_THROWS_AS((from_dlpack<int, Seq, Batch>(managed)), Error);
  CHECK_THROWS_AS((from_dlpack<float, Seq>(managed)), ShapeError);
  {
    const auto row = from_dlpack<float, Seq, Batch>(managed).at<Seq>(0);
    CHECK(row.data() == described.data);
    CHECK(row.to_vector() == Floats{0, 3});
    CHECK(deleted == 0);
  }
  CHECK(deleted == 1);
}
#endif

}  // namespace
}  // namespace heed::test
