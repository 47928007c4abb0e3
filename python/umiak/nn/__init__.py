from umiak.nn import functional
