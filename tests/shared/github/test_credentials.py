import base64

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ed25519

from hostler_shared.github import AppCredentials, BadPrivateKey, TokenCredentials, load_private_key
from tests.support.github_rig import private_key

PKCS1 = private_key().encode()
KEY = pem.load_pem_private_key(PKCS1, None)


def pkcs8(key, encryption=None):
    return key.private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, encryption or pem.NoEncryption()
    )


GOOD = {"pkcs1": PKCS1, "pkcs8": pkcs8(KEY), "crlf": PKCS1.replace(b"\n", b"\r\n")}
BAD = {
    "encoded in base64": base64.b64encode(PKCS1),
    r"literal \n": PKCS1.replace(b"\n", rb"\n"),
    "a public key": KEY.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.PKCS1),
    "cut short": PKCS1[:900],
    "an encrypted key": pkcs8(KEY, pem.BestAvailableEncryption(b"passphrase")),
    "not RSA": pkcs8(ed25519.Ed25519PrivateKey.generate()),
    "no private key": b"",
}


@pytest.mark.parametrize("form", GOOD)
def test_the_usual_forms_of_a_key_are_read(tmp_path, form):
    (tmp_path / "app.pem").write_bytes(GOOD[form])

    assert load_private_key(tmp_path / "app.pem").private_numbers() == KEY.private_numbers()


@pytest.mark.parametrize("fault", BAD)
def test_a_wrong_key_is_named_with_the_setting_and_the_form_it_needs(tmp_path, fault):
    (tmp_path / "app.pem").write_bytes(BAD[fault])

    with pytest.raises(BadPrivateKey, match=r"^HOSTLER_GITHUB_PRIVATE_KEY_FILE.*PKCS#8") as raised:
        load_private_key(tmp_path / "app.pem")

    assert fault in str(raised.value)
    assert not any(line in str(raised.value) for line in PKCS1.decode().splitlines())


def test_a_key_given_in_place_of_its_path_is_not_printed():
    with pytest.raises(BadPrivateKey, match="cannot be read") as raised:
        load_private_key(PKCS1.decode())

    assert PKCS1.decode().splitlines()[1] not in str(raised.value)


def test_credentials_do_not_show_their_secret():
    assert repr(TokenCredentials("secret")) == "TokenCredentials()"
    assert repr(AppCredentials(7, KEY)) == "AppCredentials(app_id=7)"
