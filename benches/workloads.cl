// The kernels of kernels.toml and numpy_peer.py, besides GEMM.

kernel void softmax(int width, global const float *x, global float *y) {
    x += get_global_id(0) * width;
    y += get_global_id(0) * width;
    float top = -INFINITY, total = 0;
    for (int k = 0; k < width; k++) top = fmax(top, x[k]);
    for (int k = 0; k < width; k++) total += y[k] = exp(x[k] - top);
    for (int k = 0; k < width; k++) y[k] /= total;
}

kernel void layer_norm(int width, global const float *x, global const float *gain,
                       global const float *bias, global float *y) {
    x += get_global_id(0) * width;
    y += get_global_id(0) * width;
    float total = 0, squares = 0;
    for (int k = 0; k < width; k++) total += x[k];
    float mean = total / width;
    for (int k = 0; k < width; k++) squares += (x[k] - mean) * (x[k] - mean);
    float deviation = sqrt(squares / width + 1e-5f);
    for (int k = 0; k < width; k++) y[k] = (x[k] - mean) / deviation * gain[k] + bias[k];
}

// An inclusive prefix sum in two launches, in which each work-item has one part of the input.
kernel void scan_totals(int part, global const float *x, global float *totals) {
    size_t id = get_global_id(0);
    float total = 0;
    for (int k = 0; k < part; k++) total += x[id * part + k];
    totals[id] = total;
}

kernel void scan_parts(int part, global const float *x, global const float *totals, global float *y) {
    size_t id = get_global_id(0);
    float total = 0;
    for (size_t earlier = 0; earlier < id; earlier++) total += totals[earlier];
    for (int k = 0; k < part; k++) y[id * part + k] = total += x[id * part + k];
}

// One work-item for each query. A token has DEPTH numbers.
#define DEPTH 64

float score(global const float *query, global const float *key) {
    float total = 0;
    for (int d = 0; d < DEPTH; d++) total += query[d] * key[d];
    return total * 0.125f;
}

kernel void attention(int tokens, global const float *q, global const float *k,
                      global const float *v, global float *o) {
    size_t query = get_global_id(0), head = query / tokens;
    q += query * DEPTH;
    k += head * tokens * DEPTH;
    v += head * tokens * DEPTH;
    float top = -INFINITY, total = 0, sums[DEPTH] = {0};
    for (int j = 0; j < tokens; j++) top = fmax(top, score(q, k + j * DEPTH));
    for (int j = 0; j < tokens; j++) {
        float weight = exp(score(q, k + j * DEPTH) - top);
        total += weight;
        for (int d = 0; d < DEPTH; d++) sums[d] += weight * v[j * DEPTH + d];
    }
    for (int d = 0; d < DEPTH; d++) o[query * DEPTH + d] = sums[d] / total;
}

// The input has a border of one element.
kernel void stencil(int width, global const float *x, global float *y) {
    size_t column = get_global_id(0), row = get_global_id(1), pitch = width + 2;
    x += (row + 1) * pitch + column + 1;
    y[row * width + column] = 0.5f * x[0] + 0.125f * (*(x - pitch) + x[pitch] + x[-1] + x[1]);
}

// Compressed sparse rows.
kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y) {
    size_t row = get_global_id(0);
    float total = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) total += values[k] * x[columns[k]];
    y[row] = total;
}

kernel void histogram(int part, global const uchar *data, global uint *bins) {
    uint own[256] = {0};
    for (int k = 0; k < part; k++) own[data[get_global_id(0) * part + k]]++;
    for (int bin = 0; bin < 256; bin++) atomic_add(bins + bin, own[bin]);
}
