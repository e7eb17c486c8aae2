#include "server/rpc/origin.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* One end of a TCP connection, in network byte order. */
struct tcp_end {
    uint8_t family;
    uint16_t port;
    uint32_t address[4];
};

static bool get_tcp_end(nng_pipe pipe, const char *option, struct tcp_end *end)
{
    nng_sockaddr given;
    if (nng_pipe_get_addr(pipe, option, &given) != 0)
        return false;
    if (given.s_family == NNG_AF_INET) {
        *end = (struct tcp_end){AF_INET, given.s_in.sa_port, {given.s_in.sa_addr}};
        return true;
    }
    if (given.s_family != NNG_AF_INET6)
        return false;
    struct in6_addr address;
    memcpy(&address, given.s_in6.sa_addr, sizeof address);
    *end = (struct tcp_end){AF_INET6, given.s_in6.sa_port, {0}};
    if (IN6_IS_ADDR_V4MAPPED(&address))
        *end = (struct tcp_end){AF_INET, end->port, {address.s6_addr32[3]}};
    else
        memcpy(end->address, &address, sizeof address);
    return true;
}

/* The kernel gives a client of this machine the address that it dialled, or 127.0.0.1. */
static bool is_same_machine(const struct tcp_end *client, const struct tcp_end *server)
{
    return memcmp(client->address, server->address, sizeof client->address) == 0 ||
           (client->family == AF_INET && ntohl(client->address[0]) >> 24 == IN_LOOPBACKNET);
}

/* Asks for the client's socket by its two ends: see sock_diag(7). The kernel answers at once. */
static bool find_owner(const struct tcp_end *client, const struct tcp_end *server, uid_t *owner)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } query = {{.nlmsg_len = sizeof query,
                .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                .nlmsg_flags = NLM_F_REQUEST},
               {.sdiag_family = client->family,
                .sdiag_protocol = IPPROTO_TCP,
                .id = {.idiag_sport = client->port,
                       .idiag_dport = server->port,
                       .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(query.body.id.idiag_src, client->address, sizeof client->address);
    memcpy(query.body.id.idiag_dst, server->address, sizeof server->address);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool answered = send(fd, &query, sizeof query, 0) == sizeof query &&
                    recv(fd, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    /* A socket that has been closed shows as root's, and for one that is gone the kernel may
     * describe a listener on the same port. */
    if (!answered || answer.body.idiag_state != TCP_ESTABLISHED || !answer.body.idiag_inode)
        return false;
    *owner = answer.body.idiag_uid;
    return true;
}

static const char unknown[] = "c32d cannot tell which user this connection belongs to: use ipc://, "
                              "or start it with --token-file";

/* `url` is the listener's. */
static struct peer_origin origin_at(nng_pipe pipe, const char *url, const struct security *security)
{
    if (endpoint_path(url)) {
        uint64_t process = 0, user = UINT64_MAX;
        nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_PID, &process);
        nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_UID, &user);
        return (struct peer_origin){.local = true,
                                    .unix_socket = true,
                                    .same_user = user == geteuid(),
                                    .process = (pid_t)process};
    }

    struct tcp_end client, server;
    struct peer_origin origin = {.local = get_tcp_end(pipe, NNG_OPT_REMADDR, &client) &&
                                          get_tcp_end(pipe, NNG_OPT_LOCADDR, &server) &&
                                          is_same_machine(&client, &server)};
    if (endpoint_admits_others(url, security))
        return origin;
    uid_t owner;
    if (!origin.local || !find_owner(&client, &server, &owner))
        origin.refusal = unknown;
    else if (owner != geteuid())
        origin.refusal = "this c32d belongs to another user, who can share it with --token-file";
    return origin;
}

struct peer_origin origin_of(nng_pipe pipe, const struct security *security)
{
    char *url;
    if (nng_listener_get_string(nng_pipe_listener(pipe), NNG_OPT_URL, &url) != 0)
        return (struct peer_origin){.refusal = unknown};
    struct peer_origin origin = origin_at(pipe, url, security);
    nng_strfree(url);
    return origin;
}
