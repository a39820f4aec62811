#include <string.h>

#include "base/address.h"
#include "tests/support/support.h"

TEST(what_is_public_stays)
{
    static const char *const addresses[] = {
        "/models/me:what@home?.pth#key=1",
        "https://host:8443/a@b/w.pth",
        "https://[::1]:8443/w.pth?download=true&dl=1",
        "https://host/w?key=ema&matching_heuristics=True",
        "https://host/w?sha256=0123456789abcdef0123456789abcdef0123456789abcdef0123456789ABCDEF",
        "https://host/w?key=teacher.backbone.0",
        "https://host/w?key=mine#key=mine",
        "hf://org/repo@v2/run #2.pth?key=mine",
        "file:///a/w.pth?key=mine",
        "zoo://",
    };
    for (int i = 0; i < COUNT_OF(addresses); i++) {
        assert_string_equal(address_public(addresses[i]).text, addresses[i]);
        assert_false(address_has_secrets(addresses[i]) || address_lacks_secrets(addresses[i]));
    }
}

TEST(secrets_are_hidden)
{
    static const char *const cases[][2] = {
        {"https://me:pass@host/w", "https://***@host/w"},
        {"https://token@host:1/a@b", "https://***@host:1/a@b"},
        {"https://me:p@ss@[::1]/w", "https://***@[::1]/w"},
        {"https://me:p/a?s#s@host/w", "https://***@host/w"},
        {"https://host/w?X-Amz-Signature=ab%2F&dl=1#more",
         "https://host/w?X-Amz-Signature=***&dl=1"},
        {"https://host/w?token&dG9rZW4=", "https://host/w?***&***"},
        {"https://host/w?key=model123456", "https://host/w?key=***"},
        {"https://host/w?key=12", "https://host/w?key=***"},
        {"https://host/w?sha256=signed", "https://host/w?sha256=***"},
        {"https://host/w?key=abc#key=G&xxh3=12", "https://host/w?key=***#key=G&xxh3=12"},
        {"s3://id:key@bucket/w", "s3://***@bucket/w"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(address_public(cases[i][0]).text, cases[i][1]);
        assert_true(address_has_secrets(cases[i][0]) && address_lacks_secrets(cases[i][1]));
        assert_false(address_has_secrets(cases[i][1]));
    }
}

TEST(a_sentence_keeps_all_but_its_secrets)
{
    static const char *const cases[][2] = {
        {"http://h/w?s=ab: gone; see http://u:p@h.", "http://h/w?s=***: gone; see http://***@h."},
        {"\"https://me:my word@h/w\" is odd", "\"https://***@h/w\" is odd"},
        {"/home/https:/me:pass@h/w: no such file", "/home/https:/***@h/w: no such file"},
        {"near https://me:cut-sh", "near https://***"},
        {"it should read hf://org/repo[@revision][/file]", NULL},
        {"not file://, http://, https:// or hf://; ask me@home", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct path line = path_format("%s", cases[i][0]);
        address_hide_secrets(line.text, sizeof line.text);
        assert_string_equal(line.text, cases[i][1] ? cases[i][1] : cases[i][0]);
    }
}

/* Between a Q at each end, which nothing else in the address has. */
static struct path random_secret(struct random *random, const char *characters)
{
    struct path secret = {"Q"};
    for (int count = random_below(random, 12); count > 0; count--)
        secret = path_format("%s%c", secret.text,
                             characters[random_below(random, (int)strlen(characters))]);
    return path_format("%sQ", secret.text);
}

TEST(no_secret_shows_whatever_it_holds_and_however_short_the_line)
{
    struct random random = test_random(13);
    for (int round = 0; round < 3000; round++) {
        struct path password = random_secret(&random, round % 2 ? "a1:/?#%=&.+" : "a1:@%=&.+");
        struct path url = path_format("https://me:%s@host/w?sig=%s&a=b", password.text,
                                      random_secret(&random, "a1:/?%=.+").text);
        struct path shown = address_public(url.text);
        assert_string_equal(shown.text, "https://***@host/w?sig=***&a=***");
        assert_string_equal(address_for_logs(url.text).text, "https://host/w");

        if (strchr(password.text, '@')) /* if it is cut after that, the rest passes for a host */
            continue;
        char line[100];
        size_t size = 1 + (size_t)random_below(&random, sizeof line);
        string_format(line, size, "at %s, again", url.text);
        address_hide_secrets(line, size);
        assert_true(strlen(line) < size);
        assert_null(strchr(line, 'Q'));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_public_stays),
        cmocka_unit_test(secrets_are_hidden),
        cmocka_unit_test(a_sentence_keeps_all_but_its_secrets),
        cmocka_unit_test(no_secret_shows_whatever_it_holds_and_however_short_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
