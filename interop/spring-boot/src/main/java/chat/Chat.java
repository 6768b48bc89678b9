package chat;

import java.security.Principal;
import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.server.ServerHttpRequest;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.simp.annotation.SendToUser;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.stereotype.Controller;
import org.springframework.web.socket.WebSocketHandler;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import org.springframework.web.socket.server.support.DefaultHandshakeHandler;

/** A WebSocket service that leaves its subscriptions to the broker, through Spring's STOMP relay. */
@SpringBootApplication
@EnableWebSocketMessageBroker
public class Chat implements WebSocketMessageBrokerConfigurer {
    record Line(String from, String text) {}

    @Value("${chat.host}") String host;
    @Value("${chat.port}") int port;
    @Value("${chat.name}") String name;

    @Override
    public void configureMessageBroker(MessageBrokerRegistry registry) {
        registry.setApplicationDestinationPrefixes("/app").setPreservePublishOrder(true);
        registry.enableStompBrokerRelay("/topic", "/queue", "/exchange")
                .setRelayHost(host)
                .setRelayPort(port)
                // What several instances need. The relay's own connection subscribes to these.
                .setUserDestinationBroadcast("/topic/" + name + "-unresolved")
                .setUserRegistryBroadcast("/topic/" + name + "-users");
    }

    @Override
    public void registerStompEndpoints(StompEndpointRegistry registry) {
        registry.addEndpoint("/chat").setHandshakeHandler(new UserFromQuery());
    }

    /** Takes the user's word for who they are, as in /chat?reader. */
    static class UserFromQuery extends DefaultHandshakeHandler {
        @Override
        protected Principal determineUser(
                ServerHttpRequest request, WebSocketHandler handler, Map<String, Object> attributes) {
            var user = request.getURI().getQuery();
            return () -> user;
        }
    }

    @Controller
    static class Room {
        // The answer goes to the same destination under /topic.
        @MessageMapping("*.room")
        Line say(String text, Principal user) {
            return new Line(user.getName(), text);
        }

        @MessageMapping("note")
        @SendToUser("/exchange/amq.direct/notes")
        Line note(String text, Principal user) {
            return new Line(user.getName(), text);
        }
    }
}
