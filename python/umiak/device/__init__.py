from umiak.device import cuda
