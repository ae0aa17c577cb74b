// The kernels of derived.py. Each work-item computes one operation in one honest form, or with a bug.
// Halves are computed as floats and rounded after each step, so that any device will do.
#pragma OPENCL FP_CONTRACT OFF

enum Operation { SUM, DOT, GEMM, MEAN, VARIANCE, SOFTMAX, LAYER_NORM, SCAN };
enum Form { STRIDED, FORWARD, BACKWARD, TREE, COMPENSATED, FUSED };
enum Bug { NO_BUG, LOST_TERM, LOST_TILE, HALF_OPERANDS, PERCENT, TENTH_MORE, TENTH_LESS, ZEROS };
enum Term { VALUE, PRODUCT, SQUARE, EXPONENTIAL };

#define TILE 32

float to_half(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return vload_half(0, (half *)&bits);
}

#if BITS == 64
typedef double real;
#else
typedef float real;
#endif

#if BITS == 16
typedef half stored;
#define LOAD(buffer, at) vload_half(at, buffer)
#define STORE(buffer, at, value) vstore_half_rte(value, at, buffer)
#define ROUND(value) to_half(value)
#else
typedef real stored;
#define LOAD(buffer, at) buffer[at]
#define STORE(buffer, at, value) buffer[at] = (value)
#define ROUND(value) (value)
#endif

#if TOTAL_BITS == 16
#define ROUND_TOTAL(value) to_half(value)
#else
#define ROUND_TOTAL(value) (value)
#endif

typedef struct {
    global const stored *x, *y;
    enum Form form;
    enum Bug bug;
    enum Term term;
    // What is taken from each x before it is squared or raised.
    real centre;
} Terms;

real operand(Terms terms, global const stored *buffer, int at) {
    real value = LOAD(buffer, at);
    return terms.bug == HALF_OPERANDS ? to_half(value) : value;
}

// Term k is the product of these two.
void factors(Terms terms, int k, real *first, real *second) {
    *first = operand(terms, terms.x, k);
    *second = 1;
    if (terms.term == PRODUCT) *second = operand(terms, terms.y, OPERATION == GEMM ? 2 * k : k);
    if (terms.term == SQUARE) *first = *second = ROUND(*first - terms.centre);
    if (terms.term == EXPONENTIAL) *first = ROUND(exp(ROUND(*first - terms.centre)));
}

real total(Terms terms, int count) {
    if (terms.bug == LOST_TERM) count -= 1;
    if (terms.bug == LOST_TILE) count -= min(TILE, (count + 1) / 2);
    real sum = 0, lost = 0, parts[TILE] = {0};
    for (int k = 0; k < count; k++) {
        real first, second;
        factors(terms, terms.form == BACKWARD ? count - 1 - k : k, &first, &second);
        real term = ROUND(first * second);
        if (terms.form == STRIDED) {
            parts[k % TILE] = ROUND_TOTAL(parts[k % TILE] + term);
        } else if (terms.form == TREE) {
            // parts[level] holds a finished subtree of 2^level terms, as the bits of k say.
            int level = 0;
            for (; k >> level & 1; level++) {
                term = ROUND_TOTAL(term + parts[level]);
                parts[level] = 0;
            }
            parts[level] = term;
        } else if (terms.form == COMPENSATED) {
            real corrected = ROUND_TOTAL(term - lost);
            real next = ROUND_TOTAL(sum + corrected);
            lost = ROUND_TOTAL(ROUND_TOTAL(next - sum) - corrected);
            sum = next;
        } else if (terms.form == FUSED) {
            sum = ROUND_TOTAL(fma(first, second, sum));
        } else {
            sum = ROUND_TOTAL(sum + term);
        }
    }
    for (int part = 0; part < TILE; part++) sum = ROUND_TOTAL(sum + parts[part]);
    return sum;
}

// It takes a result that is not yet rounded, since two roundings of a subnormal half can undo a tenth.
real spoiled(enum Bug bug, real result) {
    if (bug == PERCENT) return result * 1.01f;
    if (bug == TENTH_MORE) return result * 1.1f;
    if (bug == TENTH_LESS) return result * 0.9f;
    return bug == ZEROS ? 0 : result;
}

kernel void study(int count, int fault, global const stored *x, global const stored *y, global stored *o) {
    // Each row of the buffers is a problem of its own.
    size_t row = get_global_id(1);
    x += row * count;
    y += row * (OPERATION == GEMM ? 2 * count : OPERATION == DOT ? count : 1);
    o += row * get_global_size(0) * OUTPUTS;
    Terms terms = {x, y, get_global_id(0), fault, VALUE, 0};
    real mean = 0, variance = 0, exponentials = 0;
    if (OPERATION == MEAN || OPERATION == VARIANCE || OPERATION == LAYER_NORM) {
        mean = total(terms, count) / count;
    }
    if (OPERATION == VARIANCE || OPERATION == LAYER_NORM) {
        terms.term = SQUARE;
        terms.centre = ROUND(mean);
        variance = total(terms, count) / count;
    }
    if (OPERATION == SOFTMAX) {
        terms.term = EXPONENTIAL;
        terms.centre = -INFINITY;
        for (int k = 0; k < count; k++) terms.centre = fmax(terms.centre, operand(terms, x, k));
        exponentials = total(terms, count);
    }
    if (OPERATION == DOT || OPERATION == GEMM) terms.term = PRODUCT;

    for (int output = 0; output < OUTPUTS; output++) {
        // A softmax and a layer norm are judged at their first, middle and last elements.
        real centred = ROUND(operand(terms, x, output * (count - 1) / 2) - terms.centre);
        real result;
        if (OPERATION == GEMM) terms.y = y + output;
        if (OPERATION == MEAN) result = mean;
        else if (OPERATION == VARIANCE) result = variance;
        else if (OPERATION == SOFTMAX) result = ROUND(exp(centred)) / exponentials;
        else if (OPERATION == LAYER_NORM) result = centred / ROUND(sqrt(ROUND(variance)));
        else if (OPERATION == SCAN && output == 0) result = total(terms, count / 3);
        else result = total(terms, count);
        STORE(o, get_global_id(0) * OUTPUTS + output, spoiled(fault, result));
    }
}
