c32_folder(c32_rpc c32_service nng::nng)
