#include "ocl4dnn/ops/sequence.hpp"
#include "test/support/harness.hpp"
#include "test/support/references.hpp"

namespace ocl4dnn::test {
namespace {

double logistic(double x) {
    return 1 / (1 + std::exp(-x));
}

/// Runs one direction of a layer with `gates` gates. `step` gets a unit's sums from the input and from the state,
/// by gate, and its previous states, and updates them.
void checkRecurrence(int gates, int samples, bool backwards, const std::function<void(Plan&, const Recurrence&)>& plan,
                     const std::function<void(const double* x, const double* h, double& state, double& cell)>& step) {
    const int length = 5;
    const int units = 13;
    const Array inputs = randomArray({length, samples, 7});
    const Array inputWeights = randomArray({7, gates * units});
    const Array stateWeights = randomArray({units, gates * units}, Type::F32, -0.3, 0.3);
    const Array inputBias = randomArray({gates * units});
    const Array stateBias = gates == 3 ? randomArray(inputBias.shape) : Array(inputBias.shape);
    Array state = randomArray({samples, units});
    Array cell(state.shape, 0.5);

    Harness harness(false);
    const Tensor out = harness.output({length, samples, units});
    plan(harness.plan,
         {harness.input(inputs), inputWeights.constant().transposed(), stateWeights.constant().transposed(),
          inputBias.constant(), stateBias.constant(), harness.input(state), out, backwards});

    const Array fromInput = referenceMatMul(inputs, inputWeights);
    Array expected(out.shape);
    for (int i = 0; i < length; ++i) {
        const int time = backwards ? length - 1 - i : i;
        const Array fromState = referenceMatMul(state, stateWeights);
        for (int position = 0; position < samples * units; ++position) {
            std::array<double, 4> x{};
            std::array<double, 4> h{};
            for (int gate = 0; gate < gates; ++gate) {
                const Shape index{time, position / units, gate * units + position % units};
                x[gate] = fromInput(index) + inputBias(index);
                h[gate] = fromState(index) + stateBias(index);
            }
            step(x.data(), h.data(), state.values[position], cell.values[position]);
            expected.values[time * samples * units + position] = state.values[position];
        }
    }
    // With few samples, a step is one launch.
    EXPECT_EQ(harness.plan.kernelNames().size() < size_t{2} * length, samples <= 4);
    EXPECT_TRUE(isClose(harness.result(out), expected, fp32Tolerance));
}

} // namespace

TEST(Sequence, Lstm) {
    LstmCell options;
    options.initialCell = Array({1}, 0.5).constant();
    options.forgetBias = 1;
    options.clip = 0.75F;
    for (const int samples : {1, 3, 11})
        checkRecurrence(
            4, samples, samples > 1,
            [&](Plan& plan, const Recurrence& recurrence) { planLstm(plan, recurrence, options); },
            [](const double* x, const double* h, double& state, double& cell) {
                cell = std::clamp(logistic(x[1] + h[1] + 1) * cell + logistic(x[0] + h[0]) * std::tanh(x[3] + h[3]),
                                  -0.75, 0.75);
                state = logistic(x[2] + h[2]) * std::tanh(cell);
            });
}

TEST(Sequence, Gru) {
    for (const int samples : {1, 3, 11})
        checkRecurrence(
            3, samples, samples > 1, [](Plan& plan, const Recurrence& recurrence) { planGru(plan, recurrence, false); },
            [](const double* x, const double* h, double& state, double&) {
                const double update = logistic(x[0] + h[0]);
                state = update * state + (1 - update) * std::tanh(x[2] + logistic(x[1] + h[1]) * h[2]);
            });
}

} // namespace ocl4dnn::test
