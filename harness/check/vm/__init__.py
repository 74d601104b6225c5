"""The native lane VM, which passes most of a campaign's checks without decoding a shader."""
