"""TLS identities for tests."""

import subprocess


def make_certificate(name):
    """Writes NAME.pem and NAME.key in the current folder. It is its own authority."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    hosts = "IP:127.0.0.1,DNS:127.0.0.1"  # Mbed TLS 2 looks only at DNS names
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
    files = ["-out", f"{name}.pem", "-keyout", f"{name}.key"]
    subprocess.run([*command.split(), *subject, *files], check=True, capture_output=True)
