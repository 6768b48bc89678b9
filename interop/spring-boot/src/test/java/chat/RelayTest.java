package chat;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import chat.Chat.Line;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.SpringBootTest.WebEnvironment;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.messaging.simp.SimpMessagingTemplate;
import org.springframework.messaging.simp.stomp.StompBrokerRelayMessageHandler;

@SpringBootTest(webEnvironment = WebEnvironment.RANDOM_PORT)
class RelayTest {
    @Autowired SimpMessagingTemplate template;
    @Autowired StompBrokerRelayMessageHandler relay;
    @LocalServerPort int port;
    @Value("${chat.name}") String name;

    @BeforeEach
    void awaitTheBroker() {
        await().atMost(Visitor.PATIENCE, SECONDS).until(relay::isBrokerAvailable);
    }

    @Test
    void controllerSpeaksToEverySubscriberOfATopic() throws Exception {
        try (var writer = new Visitor(port, "writer"); var reader = new Visitor(port, "reader")) {
            writer.subscribe("/topic/" + name + ".room");
            reader.subscribe("/topic/" + name + ".*");
            writer.session.send("/app/" + name + ".room", "crème brûlée");

            var line = new Line("writer", "crème brûlée");
            assertThat(writer.take().line()).isEqualTo(line);
            var delivery = reader.take();
            assertThat(delivery.line()).isEqualTo(line);
            assertThat(delivery.headers().getDestination()).isEqualTo("/topic/" + name + ".room");
        }
    }

    @Test
    void visitorSendsStraightToTheBroker() throws Exception {
        var topic = "/topic/" + name + ".direct";
        try (var writer = new Visitor(port, "writer"); var reader = new Visitor(port, "reader")) {
            reader.subscribe(topic);
            var line = new Line("writer", "past the controller");
            writer.session.send(topic, line);
            assertThat(reader.take().line()).isEqualTo(line);
        }
    }

    @Test
    void queueKeepsWhatAVisitorLeavesUnacknowledged() throws Exception {
        var queue = "/queue/" + name;
        var oneAtATime = Map.of("ack", "client-individual", "prefetch-count", "1");
        template.convertAndSend(queue, new Line("system", "done"));
        template.convertAndSend(queue, new Line("system", "abandoned"));

        try (var first = new Visitor(port, "first")) {
            first.subscribe(queue, oneAtATime);
            first.acknowledge(first.take());
            assertThat(first.take().line().text()).isEqualTo("abandoned");
        }
        try (var second = new Visitor(port, "second")) {
            second.subscribe(queue, oneAtATime);
            var delivery = second.take();
            assertThat(delivery.line().text()).isEqualTo("abandoned");
            assertThat(delivery.headers().getFirst("redelivered")).isEqualTo("true");
        }
    }

    @Test
    void replyReachesEverySessionOfItsUserAndNoOther() throws Exception {
        try (var phone = new Visitor(port, "owner");
                var laptop = new Visitor(port, "owner");
                var stranger = new Visitor(port, "stranger")) {
            for (var visitor : new Visitor[] {phone, laptop, stranger}) {
                visitor.subscribe("/user/exchange/amq.direct/notes");
            }
            phone.session.send("/app/note", "private");
            assertThat(phone.take().line()).isEqualTo(new Line("owner", "private"));
            assertThat(laptop.take().line()).isEqualTo(new Line("owner", "private"));

            stranger.session.send("/app/note", "mine");
            assertThat(stranger.take().line()).isEqualTo(new Line("stranger", "mine"));
        }
    }

    // Each session gets a queue of its own, which would outlive it but for auto-delete.
    @Test
    void templateReachesAUsersQueue() throws Exception {
        Map<String, String> autoDelete = Map.of("auto-delete", "true");
        try (var visitor = new Visitor(port, "addressee")) {
            visitor.subscribe("/user/queue/" + name, autoDelete);
            var line = new Line("system", "for you");
            template.convertAndSendToUser("addressee", "/queue/" + name, line, Map.copyOf(autoDelete));

            var delivery = visitor.take();
            assertThat(delivery.line()).isEqualTo(line);
            assertThat(delivery.headers().getDestination()).isEqualTo("/user/queue/" + name);
        }
    }
}
