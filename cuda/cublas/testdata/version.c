// As much of cuBLAS as it takes to be loaded, and to tell that the version is MAJOR.0.
int cublasGemmEx_64(void) { return 1; }
int cublasGetProperty(int property, int *value) { return *value = property == 0 ? MAJOR : 0, 0; }
