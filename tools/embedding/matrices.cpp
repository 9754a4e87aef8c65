// Tensors that share their elements with Eigen and OpenCV.
#include <Eigen/Core>
#include <cassert>
#include <opencv2/core.hpp>

#include <heed/tensor.hpp>

using namespace heed;
using Row = Axis<"row">;
using Column = Axis<"column">;
using Channel = Axis<"channel", 3>;

int main() {
  Eigen::MatrixXf m = Eigen::MatrixXf::Random(5, 4);
  auto block = m.block(1, 1, 3, 2);
  auto x = Tensor<float, Row, Column>::borrow(block.data(), {block.rowStride(), block.colStride()}, Row{3}, Column{2});
  assert((at<Row, Column>(x, 2, 1).item() == m(3, 2)));
  x.fill(7);
  assert(m(3, 2) == 7 && m(4, 2) != 7);

  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<Eigen::MatrixXf, 0, Strides> back(x.data(), 3, 2, Strides(x.strides()[1], x.strides()[0]));
  assert(back.sum() == 42);

  const cv::Mat photo(4, 6, CV_8UC3, cv::Scalar(1, 2, 3));
  cv::Mat crop = photo(cv::Rect(1, 1, 3, 2));
  auto image = Tensor<std::uint8_t, Row, Column, Channel>::borrow(crop.ptr(), {Index(crop.step1()), 3, 1},
                                                                  Row{crop.rows}, Column{crop.cols}, Channel{});
  assert((sum<Row, Column>(image).to_vector() == std::vector<Index>{6, 12, 18}));
  image.at<Channel>(0).fill(0);
  assert(cv::sum(photo)[0] == 24 - 6);
}
