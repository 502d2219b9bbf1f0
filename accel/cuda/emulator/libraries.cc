// The routines of cuBLAS and cuSOLVER, as their definitions. Each checks its
// arguments, and takes only the lower triangle and a non-unit diagonal.

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "emulator.h"

struct cublasContext {};
struct cusolverDnContext {};
struct cusolverDnParams {};

namespace {

cublasContext blas;
cusolverDnContext solver;
cusolverDnParams solver_params;

// A column-major matrix, or its transpose.
template <class T>
struct Matrix {
    T* data;
    int64_t rows, cols, ld;
    bool transposed = false;

    T& operator()(int64_t i, int64_t j) const { return transposed ? data[j + i * ld] : data[i + j * ld]; }
    T& symmetric(int64_t i, int64_t j) const { return (*this)(std::max(i, j), std::min(i, j)); }
    Matrix t() const { return {data, cols, rows, ld, !transposed}; }
    bool valid() const {
        if (transposed) return t().valid();
        return rows > 0 && cols > 0 && ld >= rows && on_device(data, ((cols - 1) * ld + rows) * sizeof(T));
    }
};

// Returns op(a), which is rows×cols.
template <class T>
Matrix<T> operand(T* a, cublasOperation_t op, int64_t rows, int64_t cols, int64_t ld) {
    return {a, rows, cols, ld, op != CUBLAS_OP_N};
}

#define REQUIRE(condition)                                                       \
    if (handle != &blas || !has_context()) return CUBLAS_STATUS_NOT_INITIALIZED; \
    std::lock_guard held(device_lock);                                           \
    if (!(condition)) return CUBLAS_STATUS_INVALID_VALUE

// c = alpha·Σₚ term(i, j, p) + beta·c, on all of c or its lower triangle.
template <class T, class Term>
cublasStatus_t update(Matrix<T> c, bool lower, int k, T alpha, T beta, Term term) {
    enqueue([=] {
        for (int j = 0; j < c.cols; j++) {
            for (int i = lower ? j : 0; i < c.rows; i++) {
                T sum = 0;
                for (int p = 0; p < k; p++) sum += term(i, j, p);
                c(i, j) = alpha * sum + (beta == 0 ? 0 : beta * c(i, j));
            }
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, Matrix<const T> a, Matrix<const T> b, Matrix<T> c, bool lower, T alpha, T beta) {
    REQUIRE(a.valid() && b.valid() && c.valid());
    return update(c, lower, a.cols, alpha, beta, [=](int i, int j, int p) { return a(i, p) * b(p, j); });
}

// c = alpha·b·s + beta·c
template <class T>
cublasStatus_t symm(cublasHandle_t handle, bool supported, Matrix<const T> s, Matrix<const T> b, Matrix<T> c, T alpha, T beta) {
    REQUIRE(supported && s.valid() && b.valid() && c.valid());
    return update(c, false, s.rows, alpha, beta, [=](int i, int j, int p) { return b(i, p) * s.symmetric(p, j); });
}

// b = alpha·l⁻¹·b, where l is upper triangular if it is transposed.
template <class T>
cublasStatus_t trsm(cublasHandle_t handle, cublasFillMode_t uplo, cublasDiagType_t diag, Matrix<const T> l, Matrix<T> b, T alpha) {
    REQUIRE(uplo == CUBLAS_FILL_MODE_LOWER && diag == CUBLAS_DIAG_NON_UNIT && l.valid() && b.valid());
    auto nth = [=](int step) { return l.transposed ? l.rows - 1 - step : step; };
    enqueue([=] {
        for (int j = 0; j < b.cols; j++) {
            for (int step = 0; step < b.rows; step++) {
                T rest = alpha * b(nth(step), j);
                for (int done = 0; done < step; done++) rest -= l(nth(step), nth(done)) * b(nth(done), j);
                b(nth(step), j) = rest / l(nth(step), nth(step));
            }
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}

// Returns LAPACK's info. Pivots that are NaN or infinite pass, the worst that cuSOLVER may do.
template <class T>
int potrf(Matrix<T> a) {
    for (int j = 0; j < a.rows; j++) {
        for (int p = 0; p < j; p++) {
            for (int i = j; i < a.rows; i++) a(i, j) -= a(i, p) * a(j, p);
        }
        if (a(j, j) <= 0) return j + 1;
        a(j, j) = std::sqrt(a(j, j));
        for (int i = j + 1; i < a.rows; i++) a(i, j) /= a(j, j);
    }
    return 0;
}

constexpr size_t DEVICE_WORKSPACE = 1000, HOST_WORKSPACE = 100;

}  // namespace

// A vector with increment inc is a row of a matrix whose ld is inc.
#define ROUTINES(X, T)                                                                                                  \
    cublasStatus_t cublas##X##gemm_v2(cublasHandle_t h, cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k, \
                                      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c,    \
                                      int ldc) {                                                                        \
        return gemm<T>(h, operand(a, ta, m, k, lda), operand(b, tb, k, n, ldb), {c, m, n, ldc}, false, *alpha, *beta);  \
    }                                                                                                                   \
    cublasStatus_t cublas##X##syrk_v2(cublasHandle_t h, cublasFillMode_t uplo, cublasOperation_t t, int n, int k,       \
                                      const T* alpha, const T* a, int lda, const T* beta, T* c, int ldc) {              \
        if (uplo != CUBLAS_FILL_MODE_LOWER) return CUBLAS_STATUS_NOT_SUPPORTED;                                         \
        return gemm<T>(h, operand(a, t, n, k, lda), operand(a, t, n, k, lda).t(), {c, n, n, ldc}, true, *alpha, *beta); \
    }                                                                                                                   \
    cublasStatus_t cublas##X##symm_v2(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n,     \
                                      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c,    \
                                      int ldc) {                                                                        \
        bool supported = side == CUBLAS_SIDE_RIGHT && uplo == CUBLAS_FILL_MODE_LOWER;                                   \
        return symm<T>(h, supported, {a, n, n, lda}, {b, m, n, ldb}, {c, m, n, ldc}, *alpha, *beta);                    \
    }                                                                                                                   \
    cublasStatus_t cublas##X##symv_v2(cublasHandle_t h, cublasFillMode_t uplo, int n, const T* alpha, const T* a,       \
                                      int lda, const T* x, int incx, const T* beta, T* y, int incy) {                   \
        bool supported = uplo == CUBLAS_FILL_MODE_LOWER;                                                                \
        return symm<T>(h, supported, {a, n, n, lda}, {x, 1, n, incx}, {y, 1, n, incy}, *alpha, *beta);                  \
    }                                                                                                                   \
    cublasStatus_t cublas##X##trsm_v2(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo,                   \
                                      cublasOperation_t t, cublasDiagType_t diag, int m, int n, const T* alpha,         \
                                      const T* a, int lda, T* b, int ldb) {                                             \
        if (side == CUBLAS_SIDE_LEFT) return trsm<T>(h, uplo, diag, operand(a, t, m, m, lda), {b, m, n, ldb}, *alpha);  \
        return trsm<T>(h, uplo, diag, operand(a, t, n, n, lda).t(), Matrix<T>{b, m, n, ldb}.t(), *alpha);               \
    }                                                                                                                   \
    cublasStatus_t cublas##X##trsv_v2(cublasHandle_t h, cublasFillMode_t uplo, cublasOperation_t t,                     \
                                      cublasDiagType_t diag, int n, const T* a, int lda, T* x, int incx) {              \
        return trsm<T>(h, uplo, diag, operand(a, t, n, n, lda), Matrix<T>{x, 1, n, incx}.t(), 1);                       \
    }

ROUTINES(D, double)
ROUTINES(S, float)

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    *handle = &blas;
    return has_context() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
    *handle = &solver;
    return has_context() ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_NOT_INITIALIZED;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* params) {
    *params = &solver_params;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params, cublasFillMode_t uplo,
                                             int64_t n, cudaDataType type, const void*, int64_t lda,
                                             cudaDataType compute_type, size_t* device_bytes, size_t* host_bytes) {
    if (handle != &solver || params != &solver_params || !has_context()) return CUSOLVER_STATUS_NOT_INITIALIZED;
    bool real = type == CUDA_R_64F || type == CUDA_R_32F;
    if (uplo != CUBLAS_FILL_MODE_LOWER || lda < n || !real || compute_type != type) return CUSOLVER_STATUS_INVALID_VALUE;
    *device_bytes = DEVICE_WORKSPACE, *host_bytes = HOST_WORKSPACE;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params, cublasFillMode_t uplo, int64_t n,
                                  cudaDataType type, void* a, int64_t lda, cudaDataType compute_type, void* device,
                                  size_t device_bytes, void* host, size_t host_bytes, int* info) {
    size_t device_need, host_need;
    auto status = cusolverDnXpotrf_bufferSize(handle, params, uplo, n, type, a, lda, compute_type, &device_need, &host_need);
    if (status != CUSOLVER_STATUS_SUCCESS) return status;
    std::lock_guard held(device_lock);
    Matrix<double> wide{(double*)a, n, n, lda};
    Matrix<float> narrow{(float*)a, n, n, lda};
    bool room = device_bytes >= device_need && host_bytes >= host_need && on_device(device, device_bytes) && on_device(info, 4);
    if (!room || !(type == CUDA_R_64F ? wide.valid() : narrow.valid())) return CUSOLVER_STATUS_INVALID_VALUE;
    enqueue([=] {
        memset(device, 0xff, device_bytes);
        memset(host, 0xff, host_bytes);
        *info = type == CUDA_R_64F ? potrf(wide) : potrf(narrow);
    });
    return CUSOLVER_STATUS_SUCCESS;
}

// The statuses that package driver knows by number.
static_assert(CUDA_ERROR_OUT_OF_MEMORY == 2 && CUBLAS_STATUS_ALLOC_FAILED == 3 && CUSOLVER_STATUS_ALLOC_FAILED == 2);
